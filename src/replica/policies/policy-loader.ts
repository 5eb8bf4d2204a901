import { PolicySet } from '../../engine/policy-set.js';
import type { WatchRequirement } from '../../inventory/cluster-view.js';
import type { NotReadyReason } from '../../inventory/feed.js';
import type { Inventory } from '../../inventory/inventory.js';
import { kindOf, type KindCatalog } from '../../k8s/kinds.js';
import { generationOf, nameOf, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { compilePolicy } from '../../policy/compile.js';
import { compileException, type Exception } from '../../policy/exception.js';
import {
  pluginRequirementsOf,
  requirementsOf,
  type Compiled,
  type Phase,
  type Policy,
} from '../../policy/policy.js';
import { Emitter } from '../../util/emitter.js';
import type { Value } from '../../util/json.js';
import { Pacer } from '../../util/pacer.js';
import { WorkQueue, type Runtime } from '../../util/work-queue.js';
import { unknownKind, type Permissions } from './permissions.js';
import { PolicyRoom } from './policy-room.js';
import { awaitedKind, controlPermissions, livePermission } from './required-permissions.js';
import { Rollout, worstReason, type Versioned } from './rollout.js';

/** GatePolicies and GateExceptions together. */
export interface Documents {
  readonly resources: readonly KubeObject[];
  readonly files: readonly KubeObject[];
}

export interface LoaderOptions {
  /** Undefined until they have been listed. */
  readonly documents: () => Documents | undefined;
  readonly catalog: () => KindCatalog;
  readonly inventory: Inventory;
  readonly permissions: Permissions;
  readonly phases: readonly Phase[];
}

const sameItems = <Item>(left: readonly Item[], right: readonly Item[]): boolean =>
  left.length === right.length && new Set([...left, ...right]).size === left.length;

/** Compiles policies as they change, has their indexes built, and swaps each generation in when it is ready. */
export class PolicyLoader {
  /** By uid, or for a file by name. */
  readonly policies = new Map<string, Rollout<Policy>>();
  readonly exceptions = new Map<string, Rollout<Exception>>();
  /** What requests are judged by. */
  active = new PolicySet([]);
  /** The newest generations that compile, in force or not. */
  accepted = new PolicySet([]);
  /** A load has ended, so any rollout may have moved on. */
  readonly loaded = new Emitter();
  readonly acceptedChanged = new Emitter();
  private readonly moreRequirements = new Set<() => readonly WatchRequirement[]>();
  /** How many requests are under way by each set. */
  private readonly retained = new Map<PolicySet, number>();
  private isUpToDate = false;
  private isStopped = false;
  private readonly queue: WorkQueue;

  constructor(
    private readonly runtime: Runtime,
    private readonly options: LoaderOptions,
  ) {
    this.queue = new WorkQueue('load the policies', () => this.load(), runtime);
  }

  /** Whether every policy is in force, or is held up by more than time. */
  get isSettled(): boolean {
    return this.isUpToDate && !this.rollouts.some(({ isSyncing }) => isSyncing);
  }

  get rollouts(): Rollout<Versioned>[] {
    return [...this.policies.values(), ...this.exceptions.values()];
  }

  /** The custom resources, as last loaded. */
  get resources(): KubeObject[] {
    return this.rollouts.flatMap(({ object, isFromFile }) => (isFromFile ? [] : [object]));
  }

  /**
   * Whether it has loaded every listed object at that generation or a later one, and dropped those that it knew before
   * the list and that the list lacks. One that it came to know during the list may be newer than the list.
   */
  hasCaughtUp(knownBefore: readonly KubeObject[], listed: readonly KubeObject[]): boolean {
    const loaded = new Map(this.resources.map((object) => [uidOf(object), generationOf(object)]));
    const existing = new Set(listed.map(uidOf));
    return (
      this.isSettled &&
      listed.every((object) => (loaded.get(uidOf(object)) ?? 0) >= generationOf(object)) &&
      knownBefore.map(uidOf).every((uid) => existing.has(uid) || !loaded.has(uid))
    );
  }

  readonly reload = (): void => this.queue.trigger();

  /** Keeps a set's indexes, though an edit replaces it, until the returned function is called. */
  readonly retain = (set: PolicySet): (() => void) => {
    this.retained.set(set, (this.retained.get(set) ?? 0) + 1);
    return () => {
      const left = (this.retained.get(set) ?? 0) - 1;
      if (left > 0) this.retained.set(set, left);
      else this.retained.delete(set);
      if (left === 0 && set !== this.active) this.reload();
    };
  };

  /** Has the inventory watch these too, until the signal aborts. They are asked for at each load. */
  alsoRequire(requirements: () => readonly WatchRequirement[], signal: AbortSignal): void {
    this.moreRequirements.add(requirements);
    signal.addEventListener('abort', () => {
      this.moreRequirements.delete(requirements);
      this.reload();
    });
    this.reload();
  }

  stop(): void {
    this.isStopped = true;
    this.queue.stop();
    this.options.inventory.require([]);
  }

  private async load(): Promise<void> {
    const pacer = new Pacer();
    const { inventory, permissions } = this.options;
    const documents = this.options.documents();
    if (!documents) return;
    this.isUpToDate = false;
    await pacer.finish(this.compile(this.policies, 'GatePolicy', compilePolicy, documents));
    await pacer.finish(this.compile(this.exceptions, 'GateException', compileException, documents));
    this.require();
    await pacer.finish(inventory.build());

    for (const rollout of this.exceptions.values()) {
      rollout.advance((exception) => this.whyNotReady(this.requirementsOf(exception)));
    }
    for (const rollout of this.policies.values()) this.advance(rollout);
    permissions.sweep();
    const acceptedBefore = this.accepted;
    this.active = this.setOf('active');
    this.accepted = this.setOf('accepted');
    // No request can start under an old generation now, so its indexes go unless one is under way.
    this.require();
    this.isUpToDate = true;
    this.loaded.emit();
    if (this.accepted !== acceptedBefore) this.acceptedChanged.emit();
  }

  private advance(rollout: Rollout<Policy>): void {
    const before = rollout.notReady?.message;
    rollout.advance(
      (policy) => {
        const ofPlugins = this.whyNotReady(this.pluginRequirementsOf([policy]));
        const isOnItsWay = ofPlugins?.reason === 'Syncing';
        return this.whyNotReady(this.requirementsOf(policy)) ?? (isOnItsWay ? ofPlugins : undefined);
      },
      (policy) => this.shortfallOf(policy),
    );
    const { notReady, object } = rollout;
    if (notReady && notReady.reason !== 'Syncing' && notReady.message !== before) {
      this.runtime.logger.warn({ policy: nameOf(object), ...notReady }, 'policy is not fully enforced');
    }
  }

  private *compile<Loaded extends Versioned>(
    rollouts: Map<string, Rollout<Loaded>>,
    kind: string,
    compile: (document: Value, catalog: KindCatalog) => Compiled<Loaded>,
    documents: Documents,
  ): Iterable<void> {
    const ofKind = (objects: readonly KubeObject[]): KubeObject[] =>
      objects.filter((object) => kindOf(object).kind === kind);
    const files = new Map(ofKind(documents.files).map((object) => [nameOf(object), object]));
    const all = new Map([
      ...files,
      ...ofKind(documents.resources).map((object) => [uidOf(object), object] as const),
    ]);
    for (const key of rollouts.keys()) if (!all.has(key)) rollouts.delete(key);

    const room = new PolicyRoom(this.rollouts);
    for (const [key, object] of all) {
      const rollout = rollouts.get(key) ?? new Rollout(object, files.has(key), compile);
      rollouts.set(key, rollout);
      if (rollout.update(object, this.options.catalog(), room) && !rollout.latest.value) {
        this.runtime.logger.error(
          { [kind]: nameOf(object), error: rollout.error },
          'not accepted; any earlier version stays in force',
        );
      }
      yield;
    }
  }

  private requirementsOf(loaded: Policy | Exception): readonly WatchRequirement[] {
    const { phases } = this.options;
    if (phases.length === 0) return [];
    return 'rules' in loaded ? requirementsOf(loaded, ...phases) : loaded.requirements;
  }

  private pluginRequirementsOf(policies: readonly Policy[]): WatchRequirement[] {
    return this.options.phases.includes('admission') ? pluginRequirementsOf(policies) : [];
  }

  private require(): void {
    // A load that was under way would start watches that nothing stops.
    if (this.isStopped) return;
    const rollouts = [...this.policies.values(), ...this.exceptions.values()];
    const { inventory } = this.options;
    const more = [...this.moreRequirements].flatMap((requirements) => requirements());
    const inForce = new Set([
      ...[this.active, ...this.retained.keys()].flatMap((set) => [...set.policies, ...set.exceptions]),
      // Peers may already enforce a policy from a file, and it has no status to say so, so it counts as in force.
      ...rollouts.flatMap(
        ({ active, accepted, isFromFile }) => active ?? (isFromFile ? accepted : undefined) ?? [],
      ),
    ]);
    const kept = (requirements: readonly WatchRequirement[]): WatchRequirement[] =>
      requirements.filter(({ live }) => !live);
    const pending = rollouts.flatMap(({ accepted }) => {
      const requirements = accepted && !inForce.has(accepted) ? kept(this.requirementsOf(accepted)) : [];
      // A generation can't go into force while one of its indexes is refused, so the others would only take memory.
      const refused = requirements.filter(
        (requirement) => inventory.memory.isRefused(requirement) && inventory.whyNotReady(requirement),
      );
      return refused.length > 0 ? refused : requirements;
    });
    const generations = [...this.policies.values()].flatMap(({ active, accepted }) => [
      active ?? [],
      accepted ?? [],
    ]);
    inventory.require(kept([...[...inForce].flatMap((one) => this.requirementsOf(one)), ...more]), [
      ...pending,
      ...this.pluginRequirementsOf(generations.flat()),
    ]);
  }

  private whyNotReady(requirements: readonly WatchRequirement[]): NotReadyReason | undefined {
    const { inventory, permissions } = this.options;
    return worstReason(
      requirements.map((requirement) =>
        requirement.live
          ? permissions.whyNotReady(livePermission(requirement))
          : inventory.whyNotReady(requirement),
      ),
    );
  }

  /** What leaves a part of a policy undone, and is no reason to hold back the rest. */
  private shortfallOf(policy: Policy): NotReadyReason | undefined {
    const { catalog, phases, permissions } = this.options;
    const unserved = awaitedKind(policy, catalog());
    const needs = phases.includes('control') ? controlPermissions(policy) : [];
    return worstReason([
      unserved && unknownKind(unserved),
      this.whyNotReady(this.pluginRequirementsOf([policy])),
      ...needs.map((need) => permissions.whyNotReady(need)),
    ]);
  }

  private setOf(stage: 'active' | 'accepted'): PolicySet {
    const policies = [...this.policies.values()].flatMap((rollout) => rollout[stage] ?? []);
    const exceptions = [...this.exceptions.values()].flatMap((rollout) => rollout[stage] ?? []);
    const current = this[stage];
    return sameItems(policies, current.policies) && sameItems(exceptions, current.exceptions)
      ? current
      : new PolicySet(policies, exceptions);
  }
}
