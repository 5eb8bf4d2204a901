import { GenerateRules, type GenerateRule } from '../../engine/generate-rules.js';
import type { LiveReader } from '../../engine/live-reader.js';
import type { PolicySet } from '../../engine/policy-set.js';
import type { WatchSource } from '../../inventory/cluster-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import { groupKind, kindOf, type KindCatalog } from '../../k8s/kinds.js';
import { nameOf } from '../../k8s/kube-object.js';
import { GATE_RECORDS } from '../../kube/resources.js';
import type { Policy } from '../../policy/policy.js';
import type { Installation } from '../../replica/installation.js';
import type { PolicyLoader } from '../../replica/policies/policy-loader.js';
import type { PolicySources } from '../../replica/policies/policy-sources.js';
import type { Rollout } from '../../replica/policies/rollout.js';
import type { Observable } from '../../util/emitter.js';
import { groupedBy } from '../../util/iterables.js';
import { DutyCycle, Pacer } from '../../util/pacer.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Metrics } from '../../webhook/metrics.js';
import type { Controller } from '../manager.js';
import { PassProgress, type ProgressBoard } from '../status/progress.js';
import { TaskQueue, type Task } from '../task-queue.js';
import { CompanionPlan, triggerRequirements } from './companion-plan.js';
import { Disposals } from './disposals.js';
import { GeneratedObjects } from './generated-objects.js';
import { Inheritance } from './inheritance.js';
import { PolicyLeases } from './policy-leases.js';
import { Reconciler, refOfRule } from './reconciler.js';
import { Records } from './records.js';

interface GeneratorParts {
  readonly catalog: () => KindCatalog;
  readonly sources: PolicySources;
  readonly loader: PolicyLoader;
  readonly inventory: Inventory;
  readonly inventoryChanged: Observable<[WatchSource]>;
  readonly reader: LiveReader;
  readonly board: ProgressBoard;
  readonly metrics: Metrics;
  readonly isElected: () => boolean;
  readonly deletionGracePeriod: number;
}

/** Under constant change, passes take at most a fifth of the time. */
const SHARE = { parts: 5 };
/** No watch says when the answer to a live lookup changes. */
const RECHECK_MS = 15_000;

/** Keeps the companions of `generate` rules as the rules want them. It lasts one term. */
export class Generator implements Controller {
  /** As of the last pass. */
  private kindsRead: ReadonlySet<string> = new Set();
  private reported = new Set<string>();
  /** By name, as of the last load. A file and a GatePolicy can share one. */
  private rollouts = new Map<string, Rollout<Policy>[]>();
  private readonly rulesBySet = new WeakMap<PolicySet, GenerateRules>();
  private readonly records: Records;
  private readonly leases: PolicyLeases;
  private readonly objects: GeneratedObjects;
  private readonly inheritance: Inheritance;
  private readonly disposals: Disposals;
  private readonly reconciler: Reconciler;
  private readonly tasks: TaskQueue;
  private readonly passes: WorkQueue;
  private readonly time: DutyCycle;
  private readonly stopping = new AbortController();
  private readonly publish: (progress: PassProgress) => void;

  constructor(
    private readonly installation: Installation,
    private readonly parts: GeneratorParts,
  ) {
    const { clock } = installation;
    const isElected = (): boolean => !this.stopping.signal.aborted && parts.isElected();
    this.passes = new WorkQueue('keep generated objects', () => this.passAndRest(), installation);
    this.time = new DutyCycle(clock, SHARE);
    const tasks = (this.tasks = new TaskQueue({ clock, isElected, onChange: this.passes.trigger }));
    const records = (this.records = new Records(installation));
    const leases = (this.leases = new PolicyLeases(installation));
    const objects = (this.objects = new GeneratedObjects(installation, parts.catalog));
    const disposals = (this.disposals = new Disposals(clock, parts.deletionGracePeriod));
    this.inheritance = new Inheritance(installation, records);
    this.reconciler = new Reconciler(installation, {
      ...parts,
      ...{ tasks, records, leases, objects, disposals, isElected },
      policies: () => parts.loader.active,
      isFromFile: (policy) => this.rollouts.get(policy)?.every(({ isFromFile }) => isFromFile) ?? false,
    });
    this.publish = parts.board.publisher('generate', this.stopping.signal);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { loader, inventoryChanged } = this.parts;
    const { records, leases, objects } = this;
    loader.alsoRequire(
      () =>
        [loader.active, loader.accepted].flatMap((set) =>
          this.rulesOf(set).running.flatMap((rule) => triggerRequirements(rule, set)),
        ),
      signal,
    );
    inventoryChanged.subscribe(({ kind }) => {
      if (this.kindsRead.has(groupKind(kind))) this.passes.trigger();
    }, signal);
    loader.loaded.subscribe(() => this.noteLoad(), signal);
    this.noteLoad();
    signal.addEventListener('abort', () => this.stopping.abort());
    await this.passes.runUntil(signal, [loader.loaded, records.changed, leases.changed, objects.changed]);
    await this.tasks.stop();
    objects.watch(new Set());
    for (const part of [records, leases]) part.stop();
  }

  private rulesOf(policies: PolicySet): GenerateRules {
    const rules = this.rulesBySet.get(policies) ?? new GenerateRules(policies);
    this.rulesBySet.set(policies, rules);
    return rules;
  }

  private noteLoad(): void {
    const { loader } = this.parts;
    this.disposals.remember(this.rulesOf(loader.accepted));
    this.rollouts = groupedBy([...loader.policies.values()], ({ object }) => nameOf(object));
  }

  private async passAndRest(): Promise<void> {
    const { loader, catalog } = this.parts;
    const problem = this.whyNoRecords();
    if (problem === undefined) await this.inheritance.take(catalog(), this.rulesOf(loader.active));
    await this.time.run(() => this.pass(problem)).finally(() => this.time.rest(this.stopping.signal));
  }

  /** `problem` is why there are no records, if there are none. */
  private async pass(problem: string | undefined): Promise<void> {
    const { clock } = this.installation;
    const rules = this.rulesOf(this.parts.loader.active);
    const progress = new PassProgress(rules.policies);
    for (const rule of rules.running) progress.of(refOfRule(rule));
    if (problem === undefined) {
      this.tasks.replace(await this.tasksFor(rules, progress));
    } else {
      this.tasks.replace([]);
      this.disposals.decide([], new Map());
      for (const rule of rules.running) progress.explain(refOfRule(rule), 'pending', problem);
      progress.isSettled = rules.running.length === 0;
    }
    this.publish(progress);

    const expiries = rules.policies.exceptions
      .map(({ expiresAt }) => expiresAt - clock.now())
      .filter((left) => left > 0);
    this.passes.triggerAfter(Math.min(RECHECK_MS, this.disposals.nextDueAt - clock.monotonic(), ...expiries));
  }

  /** Without records nothing is proven, and so nothing is written. */
  private whyNoRecords(): string | undefined {
    if (!this.parts.catalog().find(GATE_RECORDS))
      return 'the GateRecord CRD is not installed: apply manifests/crds';
    for (const part of [this.records, this.leases]) part.start();
    const unsound = [this.records.health(), this.leases.health()].find(
      ({ synced, stale }) => !synced || stale,
    );
    return (
      unsound && `the records are not being watched${unsound.error ? `: ${unsound.error.message}` : ' yet'}`
    );
  }

  private async tasksFor(rules: GenerateRules, progress: PassProgress): Promise<Task[]> {
    const { loader, sources } = this.parts;
    const { policies, running } = rules;
    const records = this.records.values();
    const requirements = running.flatMap((rule) => [
      ...rule.requirements,
      ...triggerRequirements(rule, policies),
    ]);
    this.kindsRead = new Set(
      [...requirements, ...policies.exceptions.flatMap((one) => one.requirements)].map(({ source }) =>
        groupKind(source.kind),
      ),
    );
    const kinds = [
      ...running.map(({ generate }) => generate.kind),
      ...records.map(({ object }) => kindOf(object)),
    ];
    this.objects.watch(new Set(kinds.map(groupKind)));
    this.disposals.prune([rules, this.rulesOf(loader.accepted)], records);

    // Taken now, since the loader moves on during the pass.
    const isWatched = sources.problem() === undefined;
    const unsettled = new Set(
      [...this.rollouts].flatMap(([name, rollouts]) =>
        rollouts.some(({ active, latest, notReady }) => !active || active !== latest.value || notReady)
          ? [name]
          : [],
      ),
    );
    const withObjects = new Set(records.filter(({ state }) => state === 'Made').map(({ policy }) => policy));
    const owners = [...new Set([...running.map(({ policy }) => policy), ...withObjects])]
      .flatMap((policy) => this.rollouts.get(policy) ?? [])
      .flatMap(({ isFromFile, object }) => (isFromFile ? [] : [object]));
    const tasks = this.leases.tasksFor(owners, withObjects);
    // A policy makes nothing until it has its Lease, without which it could not be orphaned.
    const unleased = new Map(
      owners
        .filter((owner) => !this.leases.isOwnedBy(owner))
        .map((owner) => [nameOf(owner), "the policy's Lease is being written"]),
    );
    for (const task of tasks) {
      const failure = this.tasks.failureOf(task);
      if (failure !== undefined) unleased.set(task.key, `the policy's Lease can't be written: ${failure}`);
    }
    const plan = await CompanionPlan.make(
      {
        ...this.installation,
        ...this.parts,
        policies,
        rules,
        records: new Map(records.map((record) => [record.key, record])),
        uidAt: (ref) => this.objects.uidAt(ref),
        whyBlocked: (rule) => unleased.get(rule.policy) ?? this.whyKindIsBlocked(rule),
        isCurrent: (policy) => isWatched && !unsettled.has(policy) && !unleased.has(policy),
      },
      this.stopping.signal,
    );
    this.report(plan, progress);

    const pacer = new Pacer(this.stopping.signal);
    for (const task of this.reconciler.tasksFor(plan, records, progress)) {
      if (task) tasks.push(task);
      if (pacer.isDue) await pacer.turn();
    }
    // A new leader reads every object once, and what doesn't exist yet must not wait for that.
    const isNew = ({ key }: Task): boolean => !this.records.get(key);
    return [...tasks.filter(isNew), ...tasks.filter((task) => !isNew(task))];
  }

  private whyKindIsBlocked({ generate }: GenerateRule): string | undefined {
    const kind = groupKind(generate.kind);
    return this.objects.problem(kind) ?? this.inheritance.unfinished.get(kind);
  }

  private report({ errors, waiting, blocked }: CompanionPlan, progress: PassProgress): void {
    for (const rule of waiting) progress.count(refOfRule(rule), 'pending');
    for (const [rule, reason] of blocked) progress.explain(refOfRule(rule), 'pending', reason);
    progress.isSettled &&= waiting.length + blocked.size === 0;
    for (const { rule, message } of errors) progress.count(refOfRule(rule), 'failed', message);

    // One line for each rule, however many objects it fails on.
    const before = this.reported;
    this.reported = new Set();
    for (const [rule, error] of new Map(errors.map(({ rule, message }) => [rule, message]))) {
      this.reported.add(`${rule.id} ${error}`);
      if (before.has(`${rule.id} ${error}`)) continue;
      this.parts.metrics.ruleErrors.inc({ ...refOfRule(rule), reason: 'evaluation' });
      this.installation.logger.warn(
        { ...refOfRule(rule), error },
        "can't tell what to generate; what exists is left as it is",
      );
    }
  }
}
