import { hash } from 'node:crypto';
import type { CertificateSource, ServingCertificates } from './certificates/certificate-source.js';
import { DirectoryCertificates } from './certificates/directory-certificates.js';
import { SecretCertificates } from './certificates/secret-certificates.js';
import { SecretToken } from './certificates/secret-token.js';
import { NAMES, type Installation } from './installation.js';
import type { Endpoint } from './webhook-entries.js';

export interface CredentialOptions {
  readonly address: Endpoint['address'];
  /** Without it, the certificates are in the Secret too. */
  readonly directory?: string;
  readonly validityMs: number;
  readonly isPublished: (caBundle: string) => boolean;
  readonly onChange: () => void;
}

function hostsOf(address: Endpoint['address']): string[] {
  if ('url' in address) return [new URL(address.url).hostname.replace(/^\[|\]$/g, '')];
  const name = `${address.service}.${address.namespace}`;
  return [`${name}.svc`, `${name}.svc.cluster.local`];
}

/** How the API server and a webhook replica know each other: its certificates, and the token in its path. */
export class Credentials {
  isLoaded = false;
  private readonly certificates: CertificateSource & { recheck?(): void };
  private readonly secret: SecretCertificates | SecretToken;
  /** Hashed, so that a comparison's timing says nothing. The API server may call under an earlier token for a moment. */
  private tokenHashes: string[] = [];

  constructor(
    installation: Installation,
    { address, directory, onChange: notify, ...rest }: CredentialOptions,
  ) {
    const onChange = (): void => {
      if (!this.isLoaded) return;
      this.noteToken();
      notify();
    };
    const options = { ...installation, ...rest, name: NAMES.secret, hosts: hostsOf(address), onChange };
    if (directory === undefined) {
      this.certificates = this.secret = new SecretCertificates(options);
    } else {
      this.certificates = new DirectoryCertificates({ ...options, directory });
      this.secret = new SecretToken(options);
    }
  }

  async start(): Promise<void> {
    await Promise.all([...new Set([this.certificates, this.secret])].map((source) => source.start()));
    this.noteToken();
    this.isLoaded = true;
  }

  stop(): void {
    this.certificates.stop();
    this.secret.stop();
  }

  /** To be called when the published CAs may have changed. */
  recheck(): void {
    if (this.isLoaded) this.certificates.recheck?.();
  }

  current(): ServingCertificates {
    return this.certificates.current();
  }

  token(): string {
    return this.secret.token();
  }

  accepts(token: string): boolean {
    return this.tokenHashes.includes(hash('sha256', token));
  }

  private noteToken(): void {
    if (!this.accepts(this.token()))
      this.tokenHashes = [hash('sha256', this.token()), ...this.tokenHashes.slice(0, 1)];
  }
}
