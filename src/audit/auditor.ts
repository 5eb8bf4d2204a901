import { createHash } from 'node:crypto';
import type { OnOutcome } from '../engine/applicability.js';
import { InventoryView } from '../engine/inventory-view.js';
import type { PolicySet } from '../engine/policy-set.js';
import { StoredObjects } from '../engine/stored-objects.js';
import { markDefaults, type Verdict } from '../engine/verdict.js';
import type { EvalEnv } from '../expression/scope.js';
import { fieldByNameOf, withItemNames } from '../files/baseline/field-names.js';
import type { Region } from '../files/regions.js';
import type { ClusterView, WatchRequirement, WatchSource } from '../inventory/cluster-view.js';
import { Inventory } from '../inventory/inventory.js';
import { WatchedListers } from '../inventory/watched-listers.js';
import type { ServerDefaults } from '../k8s/api-server/server-defaults.js';
import type { FieldSet } from '../k8s/field-set.js';
import { groupKind, kindOf, type KindRef } from '../k8s/kinds.js';
import { namespaceOf, refOf, uidOf, type KubeObject } from '../k8s/kube-object.js';
import type { ObjectSink } from '../k8s/object-sink.js';
import type { Rule } from '../policy/policy.js';
import { ruleId } from '../policy/rule-ref.js';
import type { Clock } from '../util/clock.js';
import type { FieldPath } from '../util/errors.js';
import { Pacer } from '../util/pacer.js';
import { tasksOn, type AuditTask } from './tasks.js';
import { MatchCounter, type RuleMatches } from './matches.js';
import { isNamedAsOurs } from './report-kinds.js';
import type { Coverage, Progress, Result } from './results.js';
import { OBJECT_DEADLINE_MS, TimeShares } from './time-shares.js';

export interface AuditSettings {
  readonly policies: PolicySet;
  readonly clock: Clock;
  /** The rules to judge by; all by default. The others still mutate the pods that templates would make. */
  readonly rules?: readonly Rule[];
  /** To be read as well, for the caller to look at through `view` afterwards. */
  readonly requirements?: readonly WatchRequirement[];
  /**
   * For an audit in `serve`, which shares memory and time with admission: what it may take for the objects that rules
   * look at. Without it they are all kept.
   */
  readonly memoryBytes?: () => number;
  /** Those of an inventory in files, or false to take objects as they are written. Default: a cluster's are listed. */
  readonly serverDefaults?: ServerDefaults | false;
  /** Only the objects in it are judged. Rules still count and look up those elsewhere. */
  readonly namespace?: string;
  /** Whether results have `fieldByName`, for which the names of lists' items must be read too. */
  readonly namesItems?: boolean;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** A source that rules look at, waiting to be filled. */
export interface ListSink {
  readonly source: WatchSource;
  readonly fields: FieldSet;
  readonly sink: ObjectSink;
  /** Why it could not be filled. */
  failure?: string;
}

/** The state of one audit, whatever its objects come from: a temporary inventory, and what has been covered. */
export class Auditor {
  readonly coverage: Coverage;
  readonly listSinks: ListSink[] = [];
  readonly pacer: Pacer;
  readonly rules: ReadonlySet<Rule>;
  readonly view: ClusterView;
  private readonly inventory: Inventory;
  private readonly env: EvalEnv;
  private readonly stored: StoredObjects;
  private readonly asWritten: StoredObjects;
  private readonly counter: MatchCounter;
  private readonly reportedGroups = new Set<string>();
  private readonly interrupted = new Set<AuditTask>();
  private readonly timeShares?: TimeShares;
  private overdueAt = Infinity;

  constructor(readonly settings: AuditSettings) {
    const { policies, clock, rules = policies.rules, signal, memoryBytes, serverDefaults } = settings;
    this.rules = new Set(rules.filter(({ audits }) => audits.length > 0));
    this.counter = new MatchCounter(this.rules);
    this.pacer = new Pacer(signal);
    if (memoryBytes) this.timeShares = new TimeShares(clock);
    this.inventory = new Inventory(
      (source, fields, sink) => {
        const listSink: ListSink = { source, fields, sink };
        this.listSinks.push(listSink);
        return {
          isStale: () => false,
          whyNotReady: () => (listSink.failure ? { reason: 'Stale', message: listSink.failure } : undefined),
          stop: () => undefined,
        };
      },
      {},
      memoryBytes && { bytes: memoryBytes, clock },
      clock,
    );
    this.view = new InventoryView(this.inventory);
    const isOverdue = (): boolean => clock.monotonic() > this.overdueAt;
    const env = { view: this.view, isOverdue };
    const listers = (serverDefaults ?? new WatchedListers(this.view)) || undefined;
    this.env = { ...env, listers };
    this.stored = this.storedUnder(policies);
    this.asWritten = new StoredObjects(policies, env, clock.now());
    this.coverage = { objects: 0, skipped: [], gaps: [], unreadable: [] };
    for (const rule of rules) if (!this.rules.has(rule)) this.skip(rule, rule.auditSkipReason ?? '');
  }

  get readsPlugins(): boolean {
    return this.settings.serverDefaults === undefined;
  }

  /** For each rule that an audit applies. Whole once the scan has ended. */
  get matches(): RuleMatches[] {
    return this.counter.totals(this.coverage);
  }

  get freeBytes(): number {
    const { totalBytes, bytes } = this.inventory.memory;
    return totalBytes - bytes;
  }

  tasksOn(kind: Required<KindRef>): AuditTask[] {
    const tasks = tasksOn(kind, this.settings.policies, this.rules, this.readsPlugins);
    return this.settings.namesItems
      ? tasks.map((task) => ({ ...task, fields: withItemNames(task.fields) }))
      : tasks;
  }

  /** Makes a ListSink for each source that these need. Called once, before any object is read. */
  require(requirements: readonly WatchRequirement[]): void {
    // When memory runs short, the inventory drops pending requirements, costliest first, so all are given as pending.
    this.inventory.require([], [...requirements, ...(this.settings.requirements ?? [])]);
  }

  /** Why these can't be read yet, or can't be read at all. */
  whyNotReady(requirements: readonly WatchRequirement[]): string | undefined {
    return requirements.map((requirement) => this.inventory.whyNotReady(requirement)).find(Boolean)?.message;
  }

  /** The tasks that can be done now, and those that wait for something. */
  split(tasks: readonly AuditTask[]): [ready: AuditTask[], waiting: AuditTask[]] {
    const ready: AuditTask[] = [];
    const waiting: AuditTask[] = [];
    for (const task of tasks)
      (this.whyNotReady(task.requirements) === undefined ? ready : waiting).push(task);
    return [ready, waiting];
  }

  skip({ policy, name }: Rule, reason: string): void {
    this.coverage.skipped.push({ policy, rule: name, reason });
  }

  miss({ policy, name }: Rule, kind: string | undefined, reason: string): void {
    this.coverage.gaps.push({ policy, rule: name, kind, reason });
  }

  /** Adds what `tasks` say of an object to `results`. `written` is the manifest that it was made from, if any. */
  judge(
    object: KubeObject,
    tasks: readonly AuditTask[],
    results: Result[],
    locate?: (place: FieldPath) => Region | undefined,
    written?: KubeObject,
  ): void {
    // A result about one of Tallygate's own reports would be written into that report, which could then never be deleted.
    if (tasks.length === 0 || isNamedAsOurs(object)) return;
    const { violations: found, errors } = this.verdictOn(object, tasks, this.stored, (rule, outcome) =>
      this.counter.add(object, rule, outcome),
    );
    if (found.length + errors.length === 0) return;
    const violations = written ? markDefaults(found, this.asWritten.audit(written, tasks).violations) : found;

    const resource = refOf(object);
    const uid = uidOf(object) || undefined;
    for (const {
      policy,
      rule,
      action,
      severity,
      message,
      field,
      place = [],
      group,
      dueToDefault,
    } of violations) {
      if (group !== undefined && !this.isNewGroup(`${ruleId({ policy, rule })} ${group}`)) continue;
      results.push({
        isError: false,
        policy,
        rule,
        action,
        severity,
        message,
        field,
        fieldByName: this.settings.namesItems ? fieldByNameOf(object, place) : undefined,
        group,
        dueToDefault,
        resource,
        uid,
        region: locate?.(place),
      });
    }
    for (const { policy, rule, message, reason } of errors) {
      const task = tasks.find((one) => one.rule.id === ruleId({ policy, rule }));
      // The inventory dropped what the rule reads, for lack of memory. That is a gap in the audit, and no fault of this object.
      if (task && reason === 'unavailable' && this.whyNotReady(task.requirements) !== undefined) {
        if (!this.interrupted.has(task)) this.miss(task.rule, groupKind(kindOf(object)), message);
        this.interrupted.add(task);
        continue;
      }
      const { action = 'Deny', severity } = task?.rule ?? {};
      results.push({
        isError: true,
        policy,
        rule,
        action,
        severity,
        message,
        resource,
        uid,
        region: locate?.([]),
      });
    }
  }

  /** Lets the event loop turn. */
  async pause(): Promise<void> {
    await this.timeShares?.rest(this.settings.signal);
    await this.pacer.turn();
  }

  protected storedUnder(policies: PolicySet): StoredObjects {
    return new StoredObjects(policies, this.env, this.settings.clock.now());
  }

  protected verdictOn(
    object: KubeObject,
    tasks: readonly AuditTask[],
    stored: StoredObjects,
    onOutcome?: OnOutcome,
  ): Verdict {
    const { clock } = this.settings;
    const namespace = namespaceOf(object);
    const startedAt = clock.monotonic();
    this.overdueAt = startedAt + (this.timeShares?.deadlineIn(namespace) ?? OBJECT_DEADLINE_MS);
    const verdict = stored.audit(object, tasks, onOutcome);
    this.timeShares?.charge(namespace, clock.monotonic() - startedAt);
    return verdict;
  }

  protected isNewGroup(key: string): boolean {
    // A group's name may be a tenant's text of any length, so only its hash is kept.
    const digest = createHash('sha256').update(key).digest('base64');
    return this.reportedGroups.size < this.reportedGroups.add(digest).size;
  }
}
