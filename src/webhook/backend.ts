import type { Engine } from '../engine/engine.js';
import type { KindCatalog } from '../k8s/kinds.js';

/** All that answering a review needs from file mode or cluster mode. */
export interface Backend {
  engine(): Engine;
  catalog(): KindCatalog;
  /** Undefined while it knows that its policies are the current ones. */
  whyNotDeciding(): string | undefined;
  /** Whether a caller with this path token is taken for the API server. */
  accepts(token: string): boolean | Promise<boolean>;
}
