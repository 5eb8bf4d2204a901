import { randomBytes } from 'node:crypto';
import { SharedSecret, type SecretData, type SecretOptions, type SecretPart } from './shared-secret.js';

// Each segment of a webhook's Service path must be a valid DNS name.
export const TOKEN = /^[a-z0-9]{32,63}$/;

/** The `token` key: the random part of the registered path, the same on every replica. */
export class TokenPart implements SecretPart {
  private token: string | undefined;

  constructor(private readonly onChange: () => void) {}

  current(): string {
    if (this.token === undefined) throw new Error('the token is read before start() has resolved');
    return this.token;
  }

  observe({ token }: SecretData): void {
    if (token === undefined || token === this.token || !TOKEN.test(token)) return;
    this.token = token;
    this.onChange();
  }

  usable(): boolean {
    return this.token !== undefined;
  }

  wanted(): Promise<{ data: SecretData }> {
    return Promise.resolve({ data: { token: this.token ?? randomBytes(16).toString('hex') } });
  }
}

/** The Secret for the token alone, when a directory supplies the certificates. Other keys are left as they are. */
export class SecretToken {
  private readonly part: TokenPart;
  private readonly secret: SharedSecret;
  private started = false;

  constructor(options: SecretOptions & { readonly onChange: () => void }) {
    this.part = new TokenPart(() => {
      if (this.started) options.onChange();
    });
    this.secret = new SharedSecret(options, [this.part]);
  }

  async start(): Promise<void> {
    await this.secret.start();
    this.started = true;
  }

  stop(): void {
    this.secret.stop();
  }

  refresh(timeoutMs: number): Promise<void> {
    return this.secret.refresh(timeoutMs);
  }

  token(): string {
    return this.part.current();
  }
}
