import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { delimiter, join } from 'node:path';
import * as tls from 'node:tls';

/** Certificates and the key are PEM. */
export interface TlsSettings {
  /** Without it, the machine's authorities are trusted. */
  readonly ca?: string | string[];
  readonly cert?: string;
  readonly key?: string;
  /** The name to expect in the server's certificate, if it is not the host's. */
  readonly servername?: string;
  readonly rejectUnauthorized?: boolean;
}

// Where Debian, Red Hat, SUSE and Alpine keep their authorities.
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** Verifies `host` as Go does. */
export function tlsOptions(host: string, settings: TlsSettings = {}): tls.ConnectionOptions {
  const { ca, cert, key, servername: name = host, rejectUnauthorized = true } = settings;
  return {
    // One context for all connections: given as PEM, the pool would rebuild it and hash it into every socket's name.
    secureContext: tls.createSecureContext({
      ca: ca ?? (rejectUnauthorized ? machineAuthorities() : undefined),
      cert,
      key,
      // A cluster's CA file may hold an intermediate without its root.
      allowPartialTrustChain: true,
    }),
    rejectUnauthorized,
    servername: isIP(name) ? '' : name,
    checkServerIdentity: (_, peer) => (isIP(name) ? checkAddress : tls.checkServerIdentity)(name, peer),
  };
}

/** `tls.checkServerIdentity` matches no IPv6 address in Node 22.23, 24.17 and 24.18. */
function checkAddress(address: string, { raw, subjectaltname = 'no name' }: tls.PeerCertificate) {
  if (new X509Certificate(raw).checkIP(address)) return undefined;
  return new Error(`its certificate is for ${subjectaltname}, not for ${address}`);
}

/** Node trusts its own list, and kubectl the machine's, which is where a company's CA is installed. */
export function machineAuthorities(): string[] {
  const { SSL_CERT_FILE: bundle, SSL_CERT_DIR: directories = '', NODE_EXTRA_CA_CERTS: extra } = process.env;
  const files = [
    ...(bundle ? [bundle] : SYSTEM_BUNDLES),
    ...directories
      .split(delimiter)
      .flatMap((directory) => orNone(() => readdirSync(directory).map((name) => join(directory, name)))),
    ...(extra ? [extra] : []),
  ];
  // The stores of macOS and Windows, which Node reads from 22.15 on.
  const { getCACertificates } = tls as { getCACertificates?: (type: 'system') => string[] };
  return [
    ...tls.rootCertificates,
    ...(getCACertificates?.('system') ?? []),
    ...files.flatMap((file) => orNone(() => [readFileSync(file, 'utf8')])),
  ];
}

function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
