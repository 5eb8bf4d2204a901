import type { Clock } from '../util/clock.js';
import type { Logger } from '../util/logger.js';

export interface ServingCertificates {
  readonly cert: string;
  readonly key: string;
  /** PEM, not base64: every CA that callers should trust now. */
  readonly caBundle: string;
  /** Of `cert`, in milliseconds since 1970. */
  readonly expiresAt: number;
}

export interface CertificateSource {
  /** Resolves once `current` has an answer. Rejects with an InputError if only the user can put things right. */
  start(): Promise<void>;
  stop(): void;
  current(): ServingCertificates;
}

export interface CertificateOptions {
  /** The DNS names and IP addresses that the certificate must cover. */
  readonly hosts: readonly string[];
  /** Called after `start` has resolved, whenever `current` has a new answer. */
  readonly onChange: () => void;
  readonly clock: Clock;
  readonly logger: Logger;
  /** The life of certificates that Tallygate issues. */
  readonly validityMs?: number;
}

export const DEFAULT_VALIDITY_MS = 365 * 86_400_000;
