import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Credentials } from './raw-api.js';

const DAY_MS = 86_400_000;

export const newPrivateKey = () =>
  generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({
    type: 'pkcs1',
    format: 'pem',
  }) as string;

/** A CA for client certificates. Its one key also serves every client, since making keys is slow. */
export function clientAuthority(key = newPrivateKey()) {
  // Loaded here, since most control planes start from a snapshot and sign nothing.
  const forge = createRequire(import.meta.url)('node-forge');
  const privateKey = forge.pki.privateKeyFromPem(key);
  const issuer = [{ name: 'commonName', value: 'test-clients' }];
  const sign = (subject, extensions) => {
    const certificate = forge.pki.createCertificate();
    certificate.publicKey = forge.pki.setRsaPublicKey(privateKey.n, privateKey.e);
    certificate.serialNumber = `01${randomBytes(8).toString('hex')}`;
    certificate.validity.notBefore = new Date(Date.now() - DAY_MS);
    certificate.validity.notAfter = new Date(Date.now() + 30 * DAY_MS);
    certificate.setSubject(subject);
    certificate.setIssuer(issuer);
    certificate.setExtensions(extensions);
    certificate.sign(privateKey, forge.md.sha256.create());
    return forge.pki.certificateToPem(certificate);
  };
  return {
    ca: sign(issuer, [{ name: 'basicConstraints', cA: true }]),
    issue(user: string, groups: string[] = []) {
      const organizations = groups.map((value) => ({ name: 'organizationName', value }));
      const subject = [{ name: 'commonName', value: user }, ...organizations];
      return { key, cert: sign(subject, [{ name: 'extKeyUsage', clientAuth: true }]) };
    },
  };
}

export function writeKubeconfig(path: string, server: string, ca: string, { token, cert, key }: Credentials) {
  const base64 = (text?: string) => text && Buffer.from(text).toString('base64');
  const user = { token, 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [{ name: 'test', user }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  };
  writeFileSync(path, JSON.stringify(config, null, 2), { mode: 0o600 });
  return path;
}
