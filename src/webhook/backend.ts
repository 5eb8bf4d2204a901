import type { Engine } from '../engine/engine.js';
import type { Verdict } from '../engine/verdict.js';
import type { KindCatalog } from '../k8s/kinds.js';
import type { AdmissionRequest } from '../k8s/review.js';

/** All that answering a review needs from file mode or cluster mode. */
export interface Backend {
  engine(): Engine;
  catalog(): KindCatalog;
  /** Names and globs. Absent where the webhook configuration is someone else's. */
  readonly exemptNamespaces?: readonly string[];
  /** Undefined while it knows that its policies are the current ones. */
  whyNotDeciding(): string | undefined;
  /** Whether a caller with this path token is taken for the API server. */
  accepts(token: string): boolean | Promise<boolean>;
  /** Told of each verdict on a request from the API server, once the answer is sent. */
  decided?(request: AdmissionRequest, verdict: Verdict): void;
}
