import type { LiveReader } from '../../engine/live-reader.js';
import type { WatchRequirement, WatchSource } from '../../inventory/cluster-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import { groupKind, kindOf, sameKind } from '../../k8s/kinds.js';
import { nameOf, type KubeObject } from '../../k8s/kube-object.js';
import { capabilityOf } from '../../policy/capabilities.js';
import { runsIn } from '../../policy/policy.js';
import type { Installation } from '../../replica/installation.js';
import type { PolicyLoader } from '../../replica/policies/policy-loader.js';
import { sleep } from '../../util/clock.js';
import type { Observable } from '../../util/emitter.js';
import { dig, listAt, textAt } from '../../util/json.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Controller } from '../manager.js';
import {
  companionKey,
  generatingRules,
  planCompanions,
  triggerRequirements,
  type CompanionPlan,
} from './companion-plan.js';
import { CompanionWriter, RETRY_MS, type WriterParts } from './companion-writer.js';
import { GeneratedObjects, makerOf } from './generated-objects.js';

interface GeneratorParts extends WriterParts {
  readonly loader: PolicyLoader;
  readonly inventory: Inventory;
  readonly inventoryChanged: Observable<[WatchSource]>;
  readonly reader: LiveReader;
}

/** Under constant change, passes take at most a fifth of the time. */
const REST_PER_PASS = 4;

/** Keeps the companions of `generate` rules as the rules want them. It lasts one term. */
export class Generator implements Controller {
  /** As of the last pass. */
  private kindsRead: ReadonlySet<string> = new Set();
  private reported = new Set<string>();
  private readonly generated: GeneratedObjects;
  private readonly writer: CompanionWriter;
  private readonly queue: WorkQueue;
  private readonly stopping = new AbortController();

  constructor(
    private readonly installation: Installation,
    private readonly parts: GeneratorParts,
  ) {
    this.generated = new GeneratedObjects(installation, parts.catalog);
    const isElected = (): boolean => !this.stopping.signal.aborted && parts.isElected();
    this.writer = new CompanionWriter(installation, this.generated, { ...parts, isElected });
    this.queue = new WorkQueue('keep generated objects', () => this.pass(), installation);
  }

  run(signal: AbortSignal): Promise<void> {
    const { loader, inventoryChanged } = this.parts;
    loader.alsoRequire(() => this.requirements(), signal);
    inventoryChanged.subscribe(({ kind }) => {
      if (this.kindsRead.has(groupKind(kind))) this.queue.trigger();
    }, signal);
    signal.addEventListener('abort', () => {
      this.stopping.abort();
      this.generated.stop();
    });
    return this.queue.runUntil(signal, [loader.loaded, this.generated.changed]);
  }

  private requirements(): WatchRequirement[] {
    const { active, accepted } = this.parts.loader;
    return [active, accepted].flatMap((policies) =>
      generatingRules(policies).flatMap((rule) => triggerRequirements(rule, policies)),
    );
  }

  private async pass(): Promise<void> {
    const { clock } = this.installation;
    const policies = this.parts.loader.active;
    const rules = generatingRules(policies);
    const requirements = rules.flatMap((rule) => [
      ...rule.requirements,
      ...triggerRequirements(rule, policies),
    ]);
    this.kindsRead = new Set(requirements.map(({ source }) => groupKind(source.kind)));
    const current = rules.flatMap((rule) => capabilityOf(rule, 'generate')?.kind ?? []).map(groupKind);
    await this.generated.watch(current);
    if (!this.generated.isWatching) return;

    const started = clock.monotonic();
    const plan = await planCompanions({ ...this.installation, ...this.parts, policies });
    const elapsed = clock.monotonic() - started;
    this.report(plan);
    await this.writer.applyAll(plan.wanted);
    for (const object of this.generated.values()) {
      if (policies === this.parts.loader.active && this.isUnwanted(object, plan))
        await this.writer.remove(object);
    }

    const expiries = policies.exceptions
      .map(({ expiresAt }) => expiresAt - clock.now())
      .filter((left) => left > 0);
    this.queue.triggerAfter(Math.min(RETRY_MS, ...expiries));
    await sleep(clock, elapsed * REST_PER_PASS, this.stopping.signal);
  }

  /**
   * A broken policy, a stale watch and a failed evaluation all leave a companion out of the plan too. So that none of
   * them deletes it, its policy must be gone, or be in force and have been evaluated on its owner without error.
   */
  private isUnwanted(object: KubeObject, plan: CompanionPlan): boolean {
    const { policy, rule: ruleName } = makerOf(object);
    const [owner] = listAt(object, 'metadata', 'ownerReferences');
    if (
      !policy ||
      plan.wanted.has(companionKey(object)) ||
      dig(object, 'metadata', 'deletionTimestamp') !== undefined
    )
      return false;
    const rollout = [...this.parts.loader.policies.values()].find(
      (candidate) => nameOf(candidate.object) === policy,
    );
    if (!rollout) return true;

    const { active, latest, notReady } = rollout;
    if (!active || active !== latest.value || notReady) return false;
    const rules = active.rules.filter((rule) => capabilityOf(rule, 'generate'));
    // A rule that is switched to Warn or Audit must change nothing in the cluster, so what it made stays.
    if (rules.some((rule) => rule.name === ruleName && !runsIn(rule, 'control'))) return false;
    const isFollowed = rules.some(
      ({ kinds }) => kinds !== '*' && kinds.some((kind) => sameKind(kind, kindOf(owner))),
    );
    return owner !== undefined && (!isFollowed || plan.isCertain(policy, textAt(owner, 'uid') ?? ''));
  }

  private report({ errors }: CompanionPlan): void {
    const before = this.reported;
    this.reported = new Set([...errors].map(([rule, error]) => `${rule.id} ${error}`));
    for (const [{ id, policy, name }, error] of errors) {
      if (before.has(`${id} ${error}`)) continue;
      this.parts.onError({ policy, rule: name });
      this.installation.logger.warn(
        { policy, rule: name, error },
        "can't tell what to generate; what exists is left as it is",
      );
    }
  }
}
