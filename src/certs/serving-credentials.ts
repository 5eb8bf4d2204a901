import type { WebhookEndpoint } from '../controllers/registration/webhook-entries.js';
import { VALIDATING_WEBHOOKS } from '../kube/resources.js';
import { NAMES, type Installation } from '../replica/installation.js';
import { listAt, textAt } from '../util/json.js';
import type { CertificateSource, ServingCertificates } from './certificate-source.js';
import { DirectoryCertificates } from './directory-certificates.js';
import { PathTokens, type TokenReading } from './path-tokens.js';
import { SecretCertificates } from './secret-certificates.js';
import { SecretToken } from './secret-token.js';

export interface CredentialOptions {
  readonly address: WebhookEndpoint['address'];
  /** Without it, the certificates are in the Secret too. */
  readonly directory?: string;
  readonly validityMs: number;
  readonly isPublished: (caBundle: string) => boolean;
  readonly onChange: () => void;
}

const TOKEN_IN_PATH = /\/validate\/(\w+)\/(?:fail|ignore)(?:\/pinned)?$/;

function hostsOf(address: WebhookEndpoint['address']): string[] {
  if ('url' in address) return [new URL(address.url).hostname.replace(/^\[|\]$/g, '')];
  const name = `${address.service}.${address.namespace}`;
  return [`${name}.svc`, `${name}.svc.cluster.local`];
}

/** How the API server and a webhook replica know each other: its certificates, and the token in its path. */
export class ServingCredentials {
  isLoaded = false;
  private readonly certificates: CertificateSource & { recheck?(): void };
  private readonly secret: SecretCertificates | SecretToken;
  private readonly tokens: PathTokens;

  constructor(
    private readonly installation: Installation,
    { address, directory, onChange: notify, ...rest }: CredentialOptions,
  ) {
    const onChange = (): void => {
      if (!this.isLoaded) return;
      this.tokens.notice(this.secret.token());
      notify();
    };
    this.tokens = new PathTokens(installation.clock, (timeoutMs) => this.readTokens(timeoutMs), notify);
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
    this.tokens.start(this.secret.token());
    this.isLoaded = true;
  }

  stop(): void {
    this.certificates.stop();
    this.secret.stop();
    this.tokens.stop();
  }

  /** To be called when the published CAs may have changed. */
  recheck(): void {
    if (this.isLoaded) this.certificates.recheck?.();
  }

  current(): ServingCertificates {
    return this.certificates.current();
  }

  /** The one to register. */
  token(): string {
    return this.tokens.toRegister;
  }

  accepts(token: string): boolean | Promise<boolean> {
    return this.tokens.accepts(token);
  }

  private async readTokens(timeoutMs: number): Promise<TokenReading> {
    const { client } = this.installation;
    const [registered] = await Promise.all([
      client.get(VALIDATING_WEBHOOKS, '', NAMES.webhooks, { timeoutMs }).then(
        (configuration) =>
          listAt(configuration, 'webhooks').flatMap((entry) => {
            const path =
              textAt(entry, 'clientConfig', 'url') ?? textAt(entry, 'clientConfig', 'service', 'path');
            return TOKEN_IN_PATH.exec(path ?? '')?.[1] ?? [];
          }),
        () => undefined,
      ),
      this.secret.refresh(timeoutMs),
    ]);
    return { current: this.secret.token(), registered };
  }
}
