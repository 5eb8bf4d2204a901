import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import forge from 'node-forge';
import { newPrivateKey } from '../plane/credentials.js';

const DAY_MS = 86_400_000;

function issue(name, extensions, issuer?) {
  const key = newPrivateKey();
  const privateKey = forge.pki.privateKeyFromPem(key);
  const subject = [{ name: 'commonName', value: name }];
  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.setRsaPublicKey(privateKey.n, privateKey.e);
  certificate.serialNumber = `01${randomBytes(8).toString('hex')}`;
  certificate.validity.notBefore = new Date(Date.now() - DAY_MS);
  certificate.validity.notAfter = new Date(Date.now() + DAY_MS);
  certificate.setSubject(subject);
  certificate.setIssuer(issuer?.subject ?? subject);
  certificate.setExtensions(extensions);
  certificate.sign(issuer?.privateKey ?? privateKey, forge.md.sha256.create());
  return { subject, privateKey, key, cert: forge.pki.certificateToPem(certificate) };
}

/** A root, an intermediate under it, and a server's certificate from that, as in a cluster under a company's CA. */
export function companyCa(hosts: string[]) {
  const isCa = [{ name: 'basicConstraints', cA: true }];
  const root = issue('company root', isCa);
  const intermediate = issue('cluster CA', isCa, root);
  const altNames = hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }));
  const { cert, key } = issue('server', [{ name: 'subjectAltName', altNames }], intermediate);
  return {
    root: root.cert,
    intermediate: intermediate.cert,
    server: { cert: cert + intermediate.cert, key },
  };
}
