import { Emitter, type Observable } from '../util/emitter.js';
import type { CertificateSource, ServingCertificates } from './certificate-source.js';
import { DirectoryCertificates } from './directory-certificates.js';
import { PathTokens, type TokenReading } from './path-tokens.js';
import { SecretCertificates } from './secret-certificates.js';
import { SecretToken } from './secret-token.js';
import type { SecretOptions } from './shared-secret.js';

/** What the webhook configurations tell the API server. */
interface Published {
  readonly changed: Observable;
  trusts(caBundle: string): boolean;
  readTokens(timeoutMs: number): Promise<string[]>;
}

interface CredentialOptions extends SecretOptions {
  readonly hosts: readonly string[];
  /** Without it, the certificates are in the Secret too. */
  readonly directory?: string;
  readonly validityMs: number;
  readonly published: Published;
}

/** How the API server and a webhook replica know each other: its certificates, and the token in its path. */
export class ServingCredentials {
  isLoaded = false;
  /** `current` or `token` may have a new answer. */
  readonly changed = new Emitter();
  private readonly published: Published;
  private readonly certificates: CertificateSource & { recheck?(): void };
  private readonly secret: SecretCertificates | SecretToken;
  private readonly tokens: PathTokens;

  constructor({ directory, published, ...rest }: CredentialOptions) {
    this.published = published;
    this.tokens = new PathTokens(rest.clock, (timeoutMs) => this.readTokens(timeoutMs), this.changed.emit);
    const onChange = (): void => {
      if (!this.isLoaded) return;
      this.tokens.notice(this.secret.token());
      this.changed.emit();
    };
    const options = { ...rest, onChange, isPublished: (caBundle: string) => published.trusts(caBundle) };
    if (directory === undefined) {
      this.certificates = this.secret = new SecretCertificates(options);
    } else {
      this.certificates = new DirectoryCertificates({ ...options, directory });
      this.secret = new SecretToken(options);
    }
    published.changed.subscribe(() => {
      if (this.isLoaded) this.certificates.recheck?.();
    });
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
    const [registered] = await Promise.all([
      this.published.readTokens(timeoutMs).catch(() => undefined),
      this.secret.refresh(timeoutMs),
    ]);
    return { current: this.secret.token(), registered };
  }
}
