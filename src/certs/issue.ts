import { generateKeyPair, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import { expiryOf, type KeyPair } from './x509.js';

// So that an API server whose clock is behind accepts a new certificate.
const BACKDATE_MS = 3_600_000;
const DNS_NAME = 2;
const IP_ADDRESS = 7;

export function issueAuthority(name: string, now: number, validityMs: number): Promise<KeyPair> {
  // Two CAs share a bundle during a rotation, and OpenSSL picks among them by name.
  return issue(`${name} ${randomBytes(4).toString('hex')}`, now, now + validityMs, [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true },
    { name: 'subjectKeyIdentifier' },
  ]);
}

/** A serving certificate that expires with its CA. */
export function issueLeaf(authority: KeyPair, hosts: readonly string[], now: number): Promise<KeyPair> {
  const altNames = hosts.map((host) =>
    isIP(host) ? { type: IP_ADDRESS, ip: host } : { type: DNS_NAME, value: host },
  );
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
    { name: 'extKeyUsage', serverAuth: true },
    ...(altNames.length > 0 ? [{ name: 'subjectAltName', altNames }] : []),
  ];
  return issue('tallygate', now, expiryOf(authority.cert), extensions, authority);
}

export const isIssuedUnder = (certificate: X509Certificate, name: string): boolean =>
  certificate.issuer.startsWith(`CN=${name} `);

async function issue(
  commonName: string,
  now: number,
  expiresAt: number,
  extensions: object[],
  authority?: KeyPair,
): Promise<KeyPair> {
  // Most starts find their certificates ready, and never load node-forge.
  const { asn1, md, pki } = (await import('node-forge')).default;
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const certificate = pki.createCertificate();
  certificate.publicKey = pki.publicKeyFromPem(publicKey);
  // The leading byte keeps the number positive and its encoding minimal, which Go insists on.
  certificate.serialNumber = `01${randomBytes(15).toString('hex')}`;
  certificate.validity.notBefore = new Date(now - BACKDATE_MS);
  certificate.validity.notAfter = new Date(expiresAt);
  certificate.setSubject([{ name: 'commonName', value: commonName }]);
  const issuer = authority ? pki.certificateFromPem(authority.cert) : certificate;
  certificate.setIssuer(issuer.subject.attributes);
  const keyIdentifier = issuer.generateSubjectKeyIdentifier().getBytes();
  certificate.setExtensions([...extensions, { name: 'authorityKeyIdentifier', keyIdentifier }]);

  // node-forge's own RSA would hold the event loop while requests wait, so node:crypto makes the signature.
  const signer = {
    sign() {
      const signed = Buffer.from(asn1.toDer(certificate.tbsCertificate).getBytes(), 'binary');
      return sign('sha256', signed, authority?.key ?? privateKey).toString('binary');
    },
  };
  certificate.sign(signer as unknown as Parameters<typeof certificate.sign>[0], md.sha256.create());
  return { cert: new X509Certificate(pki.certificateToPem(certificate)).toString(), key: privateKey };
}
