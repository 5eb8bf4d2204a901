import { isDeepStrictEqual } from 'node:util';
import { sleep } from '../util/clock.js';
import { InputError, messageOf } from '../util/errors.js';
import { checkFiles, readFiles, replaceFiles, type CertificateFiles } from './certificate-files.js';
import {
  DEFAULT_VALIDITY_MS,
  type CertificateOptions,
  type CertificateSource,
  type ServingCertificates,
} from './certificate-source.js';
import { isIssuedUnder, issueAuthority, issueLeaf } from './issue.js';
import { hostsOf, isTrustedBy, missingHosts, normalizeHosts, readCertificates } from './x509.js';

export interface DirectoryCertificatesOptions extends CertificateOptions {
  readonly directory: string;
  /** If given, a certificate from a new CA is served only once the API server is seen to trust the bundle. */
  readonly isPublished?: (caBundle: string) => boolean;
}

// This name is how Tallygate tells its own files from a user's.
const AUTHORITY_NAME = 'tallygate-local-ca';
// Reading three small files sees every kind of change; file events miss a Secret volume's symlink swap.
const POLL_MS = 1000;
// Other replicas serve under the previous CA until their kubelets update the volume, in about two minutes.
const KEEP_PREVIOUS_CA_MS = 600_000;
const RENEW_WITH_LIFE_LEFT = 0.1;

/** `tls.crt`, `tls.key` and `ca.crt` in a directory: a user's, or else Tallygate's own. */
export class DirectoryCertificates implements CertificateSource {
  private readonly stopping = new AbortController();
  private readonly validityMs: number;
  private hosts: readonly string[] = [];
  /** The last good files. What is served also has earlier CAs, and may wait with the new pair. */
  private loaded: ServingCertificates | undefined;
  private serving: ServingCertificates | undefined;
  /** Each CA in the bundle, and until when it stays there. */
  private readonly authorities = new Map<string, number>();
  private lastFiles: CertificateFiles | undefined;

  constructor(private readonly options: DirectoryCertificatesOptions) {
    this.validityMs = options.validityMs ?? DEFAULT_VALIDITY_MS;
  }

  async start(): Promise<void> {
    const { directory } = this.options;
    this.hosts = normalizeHosts(this.options.hosts);
    try {
      await this.load();
    } catch (error) {
      throw new InputError(
        `can't use the certificates in ${directory}: ${messageOf(error)}. ` +
          'Give it a matching tls.crt, tls.key and ca.crt, or a writable directory without them to have them made.',
      );
    }
    this.serving = this.compose();
    void this.poll();
  }

  stop(): void {
    this.stopping.abort();
  }

  current(): ServingCertificates {
    if (!this.serving) throw new Error('the certificates are read before start() has resolved');
    return this.serving;
  }

  private async poll(): Promise<void> {
    const { directory, clock, logger } = this.options;
    const { signal } = this.stopping;
    let reported: string | undefined;
    for (;;) {
      await sleep(clock, POLL_MS, signal);
      if (signal.aborted) return;
      const problem = await this.load()
        .finally(() => this.publish())
        .then(() => undefined, messageOf);
      if (problem !== undefined && problem !== reported) {
        logger.warn({ directory, error: problem }, 'keeping the last good certificates');
      }
      reported = problem;
    }
  }

  private publish(): void {
    const serving = this.compose();
    if (this.stopping.signal.aborted || isDeepStrictEqual(serving, this.serving)) return;
    this.serving = serving;
    this.options.logger.info({ directory: this.options.directory }, 'reloaded the certificates');
    this.options.onChange();
  }

  private async load(): Promise<void> {
    const { directory, clock, logger } = this.options;
    let files = await readFiles(directory);
    if (this.loaded && isDeepStrictEqual(files, this.lastFiles) && !this.isAging(this.loaded)) return;
    // Another process that shares the directory may be replacing what we have just written.
    for (let attempt = 0; attempt < 3 && this.shouldIssue(files); attempt++) {
      await this.issue(files);
      files = await readFiles(directory);
    }
    // A ca.crt that vanishes from beside an unchanged certificate is being rewritten.
    const knownCa = files.cert === this.loaded?.cert ? this.loaded?.caBundle : undefined;
    const loaded = checkFiles({ ...files, ca: files.ca?.trim() ? files.ca : knownCa });
    if (loaded.expiresAt <= clock.now()) {
      throw new Error(`tls.crt expired on ${new Date(loaded.expiresAt).toISOString()}`);
    }
    const missing = missingHosts(loaded.cert, this.hosts);
    if (missing.length > 0 && loaded.cert !== this.loaded?.cert) {
      logger.warn({ directory, hosts: missing }, 'tls.crt does not cover every host');
    }
    this.loaded = loaded;
    this.lastFiles = files;
  }

  private shouldIssue(files: CertificateFiles): boolean {
    const isOurs = (pem: string | undefined): boolean => {
      const certificates = readCertificates(pem);
      const ours = certificates.filter((certificate) => isIssuedUnder(certificate, AUTHORITY_NAME));
      return pem === undefined || (ours.length > 0 && ours.length === certificates.length);
    };
    if (!isOurs(files.cert) || !isOurs(files.ca)) return false;
    // Once running, missing files are more likely a user in the middle of replacing them.
    if (files.key === undefined) return !this.loaded;
    // This throws for a key that fits no certificate of ours, which may be a user's.
    const present = checkFiles(files);
    return this.isAging(present) || missingHosts(present.cert, this.hosts).length > 0;
  }

  private isAging({ expiresAt }: ServingCertificates): boolean {
    return expiresAt - this.options.clock.now() < this.validityMs * RENEW_WITH_LIFE_LEFT;
  }

  private async issue({ cert }: CertificateFiles): Promise<void> {
    const { directory, clock, logger } = this.options;
    // Keeping the present hosts stops two processes that share the directory from undoing each other.
    const hosts = cert ? [...hostsOf(cert), ...missingHosts(cert, this.hosts)] : this.hosts;
    const authority = await issueAuthority(AUTHORITY_NAME, clock.now(), this.validityMs);
    const leaf = await issueLeaf(authority, hosts, clock.now());
    await replaceFiles(directory, { ...leaf, ca: authority.cert }, (present) => this.shouldIssue(present));
    logger.info({ directory, hosts }, 'issued certificates');
  }

  private compose(): ServingCertificates | undefined {
    const { loaded, serving, authorities } = this;
    if (!loaded) return undefined;
    const { clock, isPublished } = this.options;
    const now = clock.monotonic();
    const present = readCertificates(loaded.caBundle).map(String);
    for (const [pem, until] of authorities) {
      if (present.includes(pem)) continue;
      if (until === Infinity) authorities.set(pem, now + KEEP_PREVIOUS_CA_MS);
      else if (until <= now) authorities.delete(pem);
    }
    for (const pem of present) authorities.set(pem, Infinity);
    const caBundle = [...authorities.keys()].sort().join('');

    // A new pair waits until the API server trusts its CA, but only while the old one is still of use.
    const waits =
      serving &&
      serving.cert !== loaded.cert &&
      isPublished?.(caBundle) === false &&
      serving.expiresAt > clock.now() &&
      isTrustedBy(readCertificates(serving.cert), readCertificates(caBundle));
    return { ...(waits ? serving : loaded), caBundle };
  }
}
