import {
  NAMESPACES,
  type ClusterView,
  type WatchRequirement,
  type Index,
  type IndexPlan,
  type LiveQuery,
} from '../inventory/cluster-view.js';
import { sourceName } from '../inventory/feed.js';
import type { Inventory } from '../inventory/inventory.js';
import { bareNamespace, type KubeObject } from '../k8s/kube-object.js';
import type { Clock } from '../util/clock.js';
import { EvaluationError, messageOf, UnavailableError } from '../util/errors.js';

/** Asks the API server, and gives up by itself after `timeoutMs`. A name that doesn't exist gives an empty list. */
export type LiveReader = (query: LiveQuery, timeoutMs: number) => Promise<readonly KubeObject[]>;

/** A request's deadline holds even if the reader fails to give up. */
export const withDeadline =
  (reader: LiveReader, clock: Clock): LiveReader =>
  (query, timeoutMs) =>
    new Promise((resolve, reject) => {
      const cancel = clock.after(timeoutMs, () => reject(new Error('the API server did not answer in time')));
      reader(query, timeoutMs).finally(cancel).then(resolve, reject);
    });

/** An object chooses the names that are looked up, so it could otherwise make one request into thousands. */
export const MAX_LIVE_READS = 32;

/** The cluster as one request sees it: the inventory, and what was fetched for this request. */
export class InventoryView implements ClusterView {
  private answers?: Map<string, readonly KubeObject[] | Error>;
  private wanted?: Map<string, LiveQuery>;

  constructor(
    private readonly inventory: Inventory,
    private readonly reader?: LiveReader,
  ) {}

  get canFetch(): boolean {
    return this.reader !== undefined;
  }

  /** Whether an evaluation was cut short by something that `gather` can get. */
  get isIncomplete(): boolean {
    return this.wanted !== undefined;
  }

  index<Kept extends Index>(plan: IndexPlan<Kept>, namespace?: string): Kept {
    return this.inventory.index(plan, namespace);
  }

  stored(requirement: WatchRequirement, namespace: string, name: string): KubeObject | undefined {
    return this.inventory.storeFor(requirement).get(namespace, name, requirement);
  }

  find(requirement: WatchRequirement, namespace: string, name: string): KubeObject | undefined {
    if (!this.reader) return this.inventory.find(requirement, namespace, name);
    const stored = requirement.live ? undefined : this.stored(requirement, namespace, name);
    return stored ?? this.fetch({ kind: requirement.source.kind, namespace, name })[0];
  }

  namespace(name: string): KubeObject {
    return this.find(NAMESPACES, '', name) ?? bareNamespace(name);
  }

  fetch(query: LiveQuery): readonly KubeObject[] {
    const key = `${sourceName(query)} ${query.name === undefined ? '' : `named ${query.name}`}`.trim();
    const answer = this.answers?.get(key);
    if (answer instanceof Error) throw answer;
    if (answer) return answer;
    if (!this.wanted?.has(key) && (this.answers?.size ?? 0) + (this.wanted?.size ?? 0) >= MAX_LIVE_READS) {
      throw new EvaluationError(`one request may cause at most ${MAX_LIVE_READS} reads from the API server`);
    }
    (this.wanted ??= new Map()).set(key, query);
    throw new UnavailableError(`${key} has not been read`);
  }

  /** Fetches, all at once, what the last evaluation asked for. */
  async gather(timeoutMs: number): Promise<void> {
    const wanted = [...(this.wanted ?? [])];
    const answers = (this.answers ??= new Map<string, readonly KubeObject[] | Error>());
    this.wanted = undefined;
    await Promise.all(
      wanted.map(async ([key, query]) => {
        try {
          if (timeoutMs <= 0) throw new Error('the request is out of time');
          answers.set(key, (await this.reader?.(query, timeoutMs)) ?? []);
        } catch (error) {
          answers.set(
            key,
            error instanceof EvaluationError
              ? error
              : new UnavailableError(`${key} can't be read: ${messageOf(error)}`),
          );
        }
      }),
    );
  }
}
