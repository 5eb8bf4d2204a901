import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { InputError } from '../util/errors.js';

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;
const DNS_NAME = /^(\*\.)?[\w-]+(\.[\w-]+)*\.?$/;

/** Every certificate in a PEM text; none if any of them is damaged or cut short. */
export function readCertificates(pem = ''): X509Certificate[] {
  const blocks = pem.match(PEM_CERTIFICATE) ?? [];
  if (blocks.length !== pem.split('-----BEGIN CERT').length - 1) return [];
  try {
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    return [];
  }
}

export function isKeyOf(certificate: X509Certificate, key = ''): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

export const isSignedBy = (certificate: X509Certificate, authority: X509Certificate): boolean =>
  certificate.issuer === authority.subject && certificate.verify(authority.publicKey);

export const isTrustedBy = (chain: readonly X509Certificate[], roots: readonly X509Certificate[]): boolean =>
  chain.some((link) => roots.some((root) => link.raw.equals(root.raw) || isSignedBy(link, root)));

export const expiryOf = (pem: string): number => Date.parse(new X509Certificate(pem).validTo);

export function hostsOf(pem: string): string[] {
  const names = new X509Certificate(pem).subjectAltName?.split(', ') ?? [];
  return names.flatMap((name) => /^(?:DNS|IP Address):([^"]+)$/.exec(name)?.[1] ?? []);
}

export function missingHosts(pem: string, hosts: readonly string[]): string[] {
  const certificate = new X509Certificate(pem);
  const listed = hostsOf(pem);
  const covers = (host: string) =>
    isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: 'never' });
  return hosts.filter((host) => !listed.includes(host) && !covers(host));
}

/** Hosts as a certificate holds them. One that it can't hold would otherwise be reissued for ever. */
export function normalizeHosts(hosts: readonly string[]): string[] {
  const plain = hosts.map((host) => host.toLowerCase().replace(/^\[(.*)\]$/, '$1'));
  const bad = plain.find((host) => host.includes('%') || !(isIP(host) || DNS_NAME.test(host)));
  if (bad !== undefined) {
    throw new InputError(`can't certify ${JSON.stringify(bad)}: give an ASCII DNS name or an IP address`);
  }
  // A URL spells an embedded IPv4 address in hexadecimal, the only form that node-forge reads.
  const spelled = (host: string) =>
    isIP(host) === 6 ? new URL(`https://[${host}]`).hostname.slice(1, -1) : host;
  return [...new Set(plain.map(spelled))];
}
