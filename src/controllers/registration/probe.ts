import { API_VERSION } from '../../k8s/api-group.js';
import { GATE_LEDGERS } from '../../kube/resources.js';
import type { Webhook } from '../../policy/policy.js';
import type { Installation } from '../../replica/installation.js';
import { exponentialMs } from '../../util/backoff.js';
import { messageOf } from '../../util/errors.js';
import { PROBE_LABEL } from './webhook-entries.js';

/** The API server did not use the version that was probed for. */
interface FailedProbe {
  readonly answer: string;
  /** It called Tallygate, but by an earlier version of the configuration. */
  readonly usesEarlierVersion: boolean;
  /** It has had more than enough time. */
  readonly isOverdue: boolean;
  /** On the monotonic clock. */
  readonly retryAt: number;
}

const FIRST_GAP_MS = 10;
const LONGEST_GAP_MS = 2000;
// The API server takes up a configuration within milliseconds. Past both of these, something is wrong.
const OVERDUE = { failures: 3, ms: 3000 };

const HASH_IN_ANSWER = /denied the request: ([\da-f]+)$/;

/**
 * Finds out whether the API server uses one stored version of a webhook configuration, which no status says. The
 * configuration's probe entry has the version's hash in its path, and the webhook refuses a dry run with that hash.
 */
export class Probe {
  private readonly since: number;
  private failures = 0;

  constructor(
    private readonly installation: Installation,
    private readonly webhook: Webhook,
    private readonly hash: string,
  ) {
    this.since = installation.clock.monotonic();
  }

  /** Resolves to undefined if the version is in use. */
  async send(): Promise<FailedProbe | undefined> {
    const { client, clock, namespace } = this.installation;
    const metadata = { name: 'probe', namespace, labels: { [PROBE_LABEL]: this.webhook } };
    const answer = await client
      .create(GATE_LEDGERS, { apiVersion: API_VERSION, kind: GATE_LEDGERS.kind, metadata }, { dryRun: true })
      .then(() => 'the API server does not call it yet', messageOf);
    const hashInUse = HASH_IN_ANSWER.exec(answer)?.[1];
    if (hashInUse === this.hash) return undefined;

    const now = clock.monotonic();
    const retryAt = now + exponentialMs(this.failures++, FIRST_GAP_MS, LONGEST_GAP_MS);
    const isOverdue = this.failures >= OVERDUE.failures && now - this.since >= OVERDUE.ms;
    return { answer, usesEarlierVersion: hashInUse !== undefined, isOverdue, retryAt };
  }
}
