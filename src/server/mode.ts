import type { ServingCertificates } from '../certs/certificate-source.js';
import type { Logger } from '../util/logger.js';
import type { Backend } from '../webhook/backend.js';
import type { Metrics } from '../webhook/metrics.js';
import type { ServerState } from './server-state.js';
import type { Settings } from './settings.js';

export interface ModeParts {
  readonly settings: Settings;
  readonly logger: Logger;
  readonly metrics: Metrics;
  /** `certificates` may have a new answer. */
  readonly onCertificates: () => void;
}

/** File mode or cluster mode. */
export interface Mode {
  readonly backend: Backend;
  readonly state: ServerState;
  /** Resolves once there are certificates to listen with. */
  start(): Promise<void>;
  /** Called once the webhook is listening. */
  open(): void;
  stop(): Promise<void>;
  certificates(): ServingCertificates;
}
