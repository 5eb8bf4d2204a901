import { isDeepStrictEqual } from 'node:util';
import {
  DEFAULT_VALIDITY_MS,
  type CertificateOptions,
  type CertificateSource,
  type ServingCertificates,
} from './certificate-source.js';
import { decodeKeyring, encodeKeyring, nextKeyring, nextStepTime, type Keyring } from './keyring.js';
import { TokenPart } from './secret-token.js';
import { SharedSecret, type SecretData, type SecretOptions, type SecretPart } from './shared-secret.js';
import { expiryOf, normalizeHosts } from './x509.js';

export interface SecretCertificatesOptions extends CertificateOptions, SecretOptions {
  /** Whether the API server is seen to trust this bundle. Call `recheck` when the answer may have changed. */
  readonly isPublished: (caBundle: string) => boolean;
}

// Each API server takes up a stored bundle by itself, and one that lags would refuse a certificate from the new CA.
const SETTLE_SHARE_OF_LIFE = 1 / 20;
const LONGEST_SETTLE_MS = 60_000;

/** Certificates and the path token that all replicas share through a Secret. `onChange` covers both. */
export class SecretCertificates implements CertificateSource {
  private readonly secret: SharedSecret;
  private readonly tokenPart = new TokenPart(() => this.announce());
  private readonly validityMs: number;
  private hosts: readonly string[] = [];
  /** The last usable state of the Secret, from which a damaged one is restored. */
  private ring: Keyring | undefined;
  private serving: ServingCertificates | undefined;
  private published: { readonly bundle: string; readonly since: number } | undefined;
  private started = false;

  constructor(private readonly options: SecretCertificatesOptions) {
    this.validityMs = options.validityMs ?? DEFAULT_VALIDITY_MS;
    const keyringPart: SecretPart = {
      observe: (data) => this.observe(data),
      usable: () => this.ring !== undefined,
      wanted: () => this.wanted(),
    };
    this.secret = new SharedSecret(options, [this.tokenPart, keyringPart]);
  }

  async start(): Promise<void> {
    this.hosts = normalizeHosts(this.options.hosts);
    await this.secret.start();
    this.started = true;
  }

  stop(): void {
    this.secret.stop();
  }

  current(): ServingCertificates {
    if (!this.serving) throw new Error('the certificates are read before start() has resolved');
    return this.serving;
  }

  token(): string {
    return this.tokenPart.current();
  }

  refresh(timeoutMs: number): Promise<void> {
    return this.secret.refresh(timeoutMs);
  }

  recheck(): void {
    this.secret.recheck();
  }

  private observe(data: SecretData): void {
    const ring = decodeKeyring(data);
    if (!ring) return;
    this.ring = ring;
    const serving = { ...ring.leaf, caBundle: ring.bundle.join(''), expiresAt: expiryOf(ring.leaf.cert) };
    if (isDeepStrictEqual(serving, this.serving)) return;
    this.serving = serving;
    this.announce();
  }

  private async wanted(): ReturnType<SecretPart['wanted']> {
    const { clock } = this.options;
    const { validityMs, hosts } = this;
    const settlesInMs = this.settlesInMs();
    const settled = settlesInMs <= 0;
    const ring = await nextKeyring(this.ring, { now: clock.now(), validityMs, hosts, settled });
    const againInMs = Math.min(
      nextStepTime(ring, validityMs) - clock.now(),
      settled ? Infinity : settlesInMs,
    );
    return { data: encodeKeyring(ring), againInMs };
  }

  /** Counts from when the bundle was first seen published, and starts over if it stops being so. */
  private settlesInMs(): number {
    const bundle = this.ring?.successor && this.serving?.caBundle;
    if (!bundle || !this.options.isPublished(bundle)) {
      this.published = undefined;
      return Infinity;
    }
    const now = this.options.clock.monotonic();
    if (this.published?.bundle !== bundle) this.published = { bundle, since: now };
    return this.published.since + Math.min(this.validityMs * SETTLE_SHARE_OF_LIFE, LONGEST_SETTLE_MS) - now;
  }

  private announce(): void {
    if (this.started) this.options.onChange();
  }
}
