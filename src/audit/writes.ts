import { ApiError, hasStatus, type ApiClient } from '../cluster/api-client.js';
import { sleep, type Clock } from '../model/clock.js';
import { listAt, textAt } from '../model/json.js';

const MAX_ATTEMPTS = 4;
const LONGEST_WAIT_SECONDS = 30;

/** The object, or its namespace, went away during the audit. */
const isGone = (error: ApiError): boolean =>
  error.status === 404 ||
  listAt(error.body, 'details', 'causes').some((cause) => textAt(cause, 'reason') === 'NamespaceTerminating');

/** One run's calls to publish its results. One that fails is noted, and the others go on. */
export class Writes {
  readonly failures: string[] = [];

  constructor(
    readonly client: ApiClient,
    readonly clock: Clock,
    readonly signal: AbortSignal,
  ) {}

  async attempt(subject: string, call: () => Promise<unknown>): Promise<void> {
    for (let attempts = 1; ; attempts++) {
      try {
        await call();
        return;
      } catch (error) {
        this.signal.throwIfAborted();
        if (!(error instanceof ApiError)) throw error;
        const { message, retryAfterSeconds = 1 } = error;
        if (isGone(error)) return;
        if (attempts === MAX_ATTEMPTS || !hasStatus(error, 429)) {
          this.failures.push(`${subject}: ${message}`);
          return;
        }
        await sleep(this.clock, Math.min(retryAfterSeconds, LONGEST_WAIT_SECONDS) * 1000, this.signal);
      }
    }
  }
}
