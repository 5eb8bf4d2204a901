import type { ApiResource } from '../../k8s/kinds.js';
import { generationOf, nameOf, uidOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import { isConditionTrue } from '../../k8s/status-conditions.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { isTooLarge } from '../../kube/client/too-large.js';
import type { ObjectCache } from '../../kube/watch/object-cache.js';
import type { Installation } from '../../replica/installation.js';
import { exponentialMs } from '../../util/backoff.js';
import { messageOf } from '../../util/errors.js';
import { listAt, objectAt, own, type JsonObject } from '../../util/json.js';
import { MAX_SHRINKAGE } from './status.js';

export interface Update {
  readonly resource: ApiResource;
  readonly object: KubeObject;
  readonly status: JsonObject;
}

export interface QueueOptions {
  readonly isElected: () => boolean;
  readonly cacheOf: (resource: ApiResource) => ObjectCache;
  /** A write that failed may be tried again, with a status that is worked out afresh. */
  readonly onRetry: () => void;
}

/** What went wrong with the writes to one generation of an object. */
interface Trouble {
  readonly resource: ApiResource;
  readonly name: string;
  shrinkage: number;
  failures: number;
  /** Set while it waits for its next try. */
  cancelWait?: () => void;
}

const WRITES_AT_ONCE = 8;
/** A write that failed may hang again, and must leave room for the others. */
const RETRIES_AT_ONCE = 2;
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 30_000;

const keyOf = (object: KubeObject | undefined): string => `${uidOf(object)} ${generationOf(object)}`;

const verdictsIn = (status: JsonObject): string =>
  JSON.stringify(
    listAt(status, 'conditions').map((one) => [own(one, 'observedGeneration'), own(one, 'status')]),
  );

/** Going into or out of force comes first, then any other turn of a condition. Nobody waits for the rest. */
function urgencyOf({ object, status }: Update): number {
  const stored = objectAt(object, 'status');
  if (verdictsIn(status) === verdictsIn(stored)) return 0;
  return isConditionTrue(status, 'Enforced') || isConditionTrue(stored, 'Enforced') ? 2 : 1;
}

/** Among equals, somebody is most likely waiting for what was written last. */
const mostUrgentLast = (updates: readonly Update[]): Update[] =>
  updates
    .map((update) => ({ update, urgency: urgencyOf(update), version: versionOf(update.object) }))
    .sort((left, right) => left.urgency - right.urgency || Number(left.version - right.version))
    .map(({ update }) => update);

/** Writes statuses a few at a time. Each object fails, waits and is tried again on its own. */
export class StatusQueue {
  private waiting: Update[] = [];
  private retries: Update[] = [];
  private readonly writing = new Set<string>();
  private retrying = 0;
  private readonly troubles = new Map<string, Trouble>();
  private isStopped = false;

  constructor(
    private readonly installation: Installation,
    private readonly options: QueueOptions,
  ) {}

  /** By how many steps this object's status has had to be made smaller. */
  shrinkageOf(object: KubeObject): number {
    return this.troubles.get(keyOf(object))?.shrinkage ?? 0;
  }

  /** Takes these in place of the writes that have not begun. */
  replace(updates: readonly Update[]): void {
    for (const [key, { resource, name, cancelWait }] of this.troubles) {
      if (keyOf(this.options.cacheOf(resource).get(name)) === key) continue;
      cancelWait?.();
      this.troubles.delete(key);
    }
    const hasFailed = ({ object }: Update): boolean => Boolean(this.troubles.get(keyOf(object))?.failures);
    this.waiting = mostUrgentLast(updates.filter((update) => !hasFailed(update)));
    this.retries = updates.filter(hasFailed);
    this.startWrites();
  }

  stop(): void {
    this.isStopped = true;
    for (const { cancelWait } of this.troubles.values()) cancelWait?.();
  }

  private isCurrent({ resource, object }: Update): boolean {
    return this.options.cacheOf(resource).get(nameOf(object)) === object;
  }

  private startWrites(): void {
    if (this.isStopped || !this.options.isElected()) this.waiting = this.retries = [];
    while (this.writing.size < WRITES_AT_ONCE) {
      const retry = this.retrying < RETRIES_AT_ONCE ? this.retries.pop() : undefined;
      const update = retry ?? this.waiting.pop();
      if (!update) return;
      const key = keyOf(update.object);
      // Each of these ends in a new version or a retry, and so in a new update.
      if (!this.isCurrent(update) || this.writing.has(key) || this.troubles.get(key)?.cancelWait) continue;
      void this.write(key, update, retry !== undefined);
    }
  }

  private async write(key: string, update: Update, isRetry: boolean): Promise<void> {
    this.writing.add(key);
    this.retrying += Number(isRetry);
    try {
      await this.store(update);
      const trouble = this.troubles.get(key);
      if (trouble) trouble.failures = 0;
    } catch (error) {
      this.failed(key, update, error);
    }
    this.writing.delete(key);
    this.retrying -= Number(isRetry);
    this.startWrites();
  }

  private async store({ resource, object, status }: Update): Promise<void> {
    // A merge patch would blend two stored specs. The version makes this a compare-and-swap.
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: String(versionOf(object)) },
      { op: 'add', path: '/status', value: status },
    ];
    const stored = await this.installation.client.patch(resource, '', nameOf(object), patch, {
      type: 'json',
      subresource: 'status',
    });
    if (versionOf(stored) !== versionOf(object)) this.options.cacheOf(resource).remember(stored);
  }

  private failed(key: string, { resource, object }: Update, error: unknown): void {
    const { clock, logger } = this.installation;
    const { onRetry } = this.options;
    if (this.isStopped) return;
    const name = nameOf(object);
    const trouble = this.troubles.get(key) ?? { resource, name, shrinkage: 0, failures: 0 };
    this.troubles.set(key, trouble);
    // Only the API server knows how much its etcd takes.
    if (isTooLarge(error) && trouble.shrinkage < MAX_SHRINKAGE) {
      trouble.shrinkage++;
      onRetry();
      return;
    }
    // Losing a race is routine.
    const isRace = hasStatus(error, 404, 409);
    if (!isRace) logger.warn({ [resource.kind]: name, error: messageOf(error) }, "can't write status");
    const waitMs = exponentialMs(isRace ? 0 : trouble.failures++, FIRST_WAIT_MS, LONGEST_WAIT_MS);
    trouble.cancelWait = clock.after(waitMs, () => {
      trouble.cancelWait = undefined;
      onRetry();
    });
  }
}
