import { storable } from '../../audit/results.js';
import { ApiError, hasStatus } from '../../kube/client/api-error.js';
import type { ApiCallOptions, KubeApi } from '../../kube/client/kube-api.js';
import { messageOf } from '../../util/errors.js';
import { listAt, textAt } from '../../util/json.js';

export type Written = 'report' | 'status';
/** `taken`: someone else's object has the name. `refused`: admission, a quota or validation said no. */
export type Hindrance = 'taken' | 'refused';

const MAX_REASONS = 10;
const RBAC_REFUSAL = /^[^"]*("[^"]*" )?is forbidden: User "[^"]*" cannot /;
const FROM_WEBHOOK = /^(admission webhook|Internal error occurred: failed calling webhook) /;

/** The object, or its namespace, went away during the audit. */
const isGone = (error: unknown): boolean =>
  hasStatus(error, 404) ||
  (error instanceof ApiError &&
    listAt(error.body, 'details', 'causes').some(
      (cause) => textAt(cause, 'reason') === 'NamespaceTerminating',
    ));

/** Whether the fault lies with this object or its namespace, rather than with the API server or our permissions. */
function isRefusal(error: unknown): boolean {
  if (!(error instanceof ApiError)) return true;
  const { status, message } = error;
  if (FROM_WEBHOOK.test(message) || message.includes('request is too large')) return true;
  return [400, 403, 409, 413, 422].includes(status) && !RBAC_REFUSAL.test(message);
}

/** How many things went wrong, and the first few. */
export class Problems {
  count = 0;
  readonly reasons: string[] = [];

  add(reason: string): void {
    if (this.count++ < MAX_REASONS) this.reasons.push(storable(reason));
  }
}

/** One run's calls to publish its results. One that fails is noted, and the others go on. */
export class Writes {
  /** These keep the run from being a success. */
  readonly failures = new Problems();
  /** These don't, or any tenant could keep every run from being one. */
  readonly hindrances = new Problems();
  readonly unwritten: Record<Written, Partial<Record<Hindrance, number>>> = {
    report: { taken: 0, refused: 0 },
    status: { refused: 0 },
  };
  /** Each write sets a whole result, so it does no harm if it is stored twice. */
  readonly call: ApiCallOptions;

  constructor(
    readonly client: KubeApi,
    readonly signal: AbortSignal,
  ) {
    this.call = { signal, repeatable: true };
  }

  /** For what many writes depend on, such as a list. */
  async step(subject: string, work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.signal.throwIfAborted();
      this.failures.add(`${subject}: ${messageOf(error)}`);
    }
  }

  /** For the writes to one object. */
  write(object: Written, subject: string, work: () => Promise<unknown>): Promise<void> {
    return this.step(subject, () =>
      work().catch((error: unknown) => {
        if (isGone(error)) return;
        if (!isRefusal(error)) throw error;
        this.hindered(object, 'refused', `${subject}: ${messageOf(error)}`);
      }),
    );
  }

  hindered(object: Written, hindrance: Hindrance, reason: string): void {
    this.unwritten[object][hindrance] = (this.unwritten[object][hindrance] ?? 0) + 1;
    this.hindrances.add(reason);
  }
}
