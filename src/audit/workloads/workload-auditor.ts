import { PolicySet } from '../../engine/policy-set.js';
import type { StoredObjects } from '../../engine/stored-objects.js';
import { resourceKey } from '../../files/baseline/identity.js';
import type { Region } from '../../files/regions.js';
import type { WatchRequirement } from '../../inventory/cluster-view.js';
import { fieldsAt, unionOf, unionOfAll } from '../../k8s/field-set.js';
import { groupKind, kindOf, NODE, POD, sameKind, type KindRef } from '../../k8s/kinds.js';
import { namespaceOf, ownersOf, refOf, type KubeObject, type ResourceRef } from '../../k8s/kube-object.js';
import { controllerOf, kindMadeBy } from '../../k8s/owners.js';
import { isFinished, workloadOf, WORKLOADS } from '../../k8s/workloads.js';
import type { Exception } from '../../policy/exception.js';
import type { Policy, Rule } from '../../policy/policy.js';
import { isOnTemplates } from '../../policy/requests/requests.js';
import { ruleId, type RuleRef } from '../../policy/rule-ref.js';
import type { FieldPath } from '../../util/errors.js';
import { anyGlob } from '../../util/glob.js';
import { own, textAt } from '../../util/json.js';
import { Auditor, type AuditSettings } from '../auditor.js';
import type { Result } from '../results.js';
import type { AuditTask } from '../tasks.js';
import { podLossOf, type Objection, type WorkloadAtRisk } from './pod-loss.js';
import { auditingTemplates, deniesCreating, judgesWhatIsMade } from './pod-rules.js';
import { WorkloadResults } from './workload-results.js';

export interface WorkloadSettings {
  /** Names or globs. The webhook is not called there, so no pod is lost. */
  readonly exemptNamespaces: readonly string[];
}

const OWNERS = fieldsAt(['metadata', 'ownerReferences']);
const OWNERS_AND_END = unionOfAll([
  OWNERS,
  fieldsAt(['status', 'phase']),
  fieldsAt(['status', 'conditions']),
]);
/** ReplicaSet and Job. */
const BETWEEN = WORKLOADS.filter(({ through }) => through).map(kindMadeBy);
const MOST_CACHED_SETS = 64;

const isGrouped = (kind: KindRef): boolean => sameKind(kind, POD) || workloadOf(kind) !== undefined;

/** Of any kind, such as an operator's. A static pod's mirror names its Node, which is no workload. */
function controllerRefOf(object: KubeObject | undefined): ResourceRef | undefined {
  const owner = ownersOf(object).find((one) => own(one, 'controller') === true);
  if (owner === undefined || sameKind(kindOf(owner), NODE)) return undefined;
  const [apiVersion = '', kind = '', name = ''] = ['apiVersion', 'kind', 'name'].map((key) =>
    textAt(owner, key),
  );
  return { apiVersion, kind, namespace: namespaceOf(object), name };
}

function forWorkloads(settings: AuditSettings): AuditSettings {
  const policies = auditingTemplates(settings.policies);
  const ids = new Set((settings.rules ?? policies.rules).map(({ id }) => id));
  const rules = policies.rules.filter(({ id }) => ids.has(id));
  const needsOwners = rules.some(judgesWhatIsMade);
  const requirements = (needsOwners ? BETWEEN : []).map((kind): WatchRequirement => ({
    source: { kind, namespace: settings.namespace ?? '' },
    fields: OWNERS,
  }));
  return { ...settings, policies, rules, requirements };
}

/**
 * Reports a fault once for a workload and all that it made, and finds the workloads whose next pods would be denied.
 * Objects come in any order, so a pod's results wait under its controller until `finish` knows who owns that.
 */
export class WorkloadAuditor extends Auditor {
  /** Filled by `finish`. */
  readonly atRisk: WorkloadAtRisk[] = [];
  private readonly byController = new Map<string, WorkloadResults>();
  private readonly byExceptions = new Map<string, StoredObjects>();
  private readonly isExempt: (namespace: string) => boolean;
  /** The policies under which a rule that can't be decided denies nothing. */
  private readonly failingOpen: ReadonlySet<string>;
  private readonly installed: ReadonlySet<string>;

  constructor(settings: AuditSettings, { exemptNamespaces }: WorkloadSettings) {
    super(forWorkloads(settings));
    this.isExempt = anyGlob(exemptNamespaces);
    const namesOf = (test: (policy: Policy) => boolean): Set<string> =>
      new Set(settings.policies.policies.filter(test).map(({ name }) => name));
    this.failingOpen = namesOf(({ spec }) => spec.failurePolicy === 'Ignore');
    this.installed = namesOf(({ generation }) => generation > 0);
  }

  override tasksOn(kind: Required<KindRef>): AuditTask[] {
    const tasks = super.tasksOn(kind);
    return isGrouped(kind)
      ? tasks.map((task) => ({ ...task, fields: unionOf(task.fields, OWNERS_AND_END) }))
      : tasks;
  }

  override judge(
    object: KubeObject,
    tasks: readonly AuditTask[],
    results: Result[],
    locate?: (place: FieldPath) => Region | undefined,
    written?: KubeObject,
  ): void {
    const resultsOf = (some: readonly AuditTask[]): Result[] => {
      const found: Result[] = [];
      super.judge(object, some, found, locate, written);
      return found;
    };
    const kind = kindOf(object);
    if (!isGrouped(kind)) {
      for (const result of resultsOf(tasks)) if (this.isFirstOfGroup(result)) results.push(result);
      return;
    }
    const onTemplate = tasks.filter(({ route }) => isOnTemplates(route));
    const onObject = tasks.filter(({ route }) => !isOnTemplates(route));
    const [ofTemplate, ofObject] = [resultsOf(onTemplate), resultsOf(onObject)];
    const controller = sameKind(kind, POD) ? controllerRefOf(object) : undefined;
    // A Deployment replaces pods without a new ReplicaSet, but a CronJob needs a new Job for each run.
    const isMadeAgain = controller !== undefined || controllerOf(object)?.workload.kind === 'CronJob';
    const objections = [
      ...this.objectionsTo(object, onTemplate, ofTemplate, POD),
      ...(isMadeAgain ? this.objectionsTo(object, onObject, ofObject, kind) : []),
    ];
    if (onTemplate.length + ofObject.length + objections.length === 0) return;

    const workload = resultsFor(controller ?? refOf(object), this.byController);
    workload.hasTemplate ||= onTemplate.length > 0;
    workload.add([...ofTemplate, ...ofObject]);
    for (const objection of objections) workload.addObjection(objection);
  }

  /** The results that waited, a workload at a time. To be called once the scan has ended. */
  *finish(): Generator<Result[]> {
    const workloads = new Map<string, WorkloadResults>();
    for (const made of this.byController.values())
      resultsFor(this.ownerOf(made.resource) ?? made.resource, workloads).absorb(made);
    this.noteUnknownOwners();

    const placeOf = ({ resource }: WorkloadResults): string =>
      `${resource.namespace ?? ''} ${resourceKey(resource)}`;
    const sorted = [...workloads.values()].sort((left, right) => (placeOf(left) < placeOf(right) ? -1 : 1));
    for (const { resource, objections, hasTemplate, results } of sorted) {
      const rules = Array.from(objections.values(), (objection) =>
        podLossOf(objection, hasTemplate, this.installed.has(objection.rule.policy)),
      );
      if (rules.length > 0) this.atRisk.push({ resource, rules });
      yield results.filter((result) => this.isFirstOfGroup(result));
    }
  }

  /** Every workload in a group that is over its limit loses pods, so `judge` must see each. */
  protected override isNewGroup(): boolean {
    return true;
  }

  private isFirstOfGroup({ group, ...rule }: Result): boolean {
    return group === undefined || super.isNewGroup(`${ruleId(rule)} ${group}`);
  }

  /** `found` is what `tasks` say of the object today, and `made` the kind that its workload will have to create. */
  private objectionsTo(
    object: KubeObject,
    tasks: readonly AuditTask[],
    found: readonly Result[],
    made: KindRef,
  ): Objection[] {
    const hasEnded = isFinished(object) && sameKind(made, POD);
    if (hasEnded || this.isExempt(namespaceOf(object))) return [];
    return tasks.flatMap((task): Objection[] => {
      const { rule, route } = task;
      if (!deniesCreating(rule, made)) return [];
      const objection = { rule, isToTemplate: isOnTemplates(route) };
      if (found.some((result) => ruleId(result) === rule.id && this.denies(result, result.isError)))
        return [objection];
      const exception = this.lastExceptionFor(object, task);
      return exception ? [{ ...objection, exception }] : [];
    });
  }

  private denies({ policy }: RuleRef, isError: boolean): boolean {
    return !isError || !this.failingOpen.has(policy);
  }

  /** The exception at whose expiry a rule that passes the object today would deny it. */
  private lastExceptionFor(object: KubeObject, task: AuditTask): Exception | undefined {
    const { policies, clock } = this.settings;
    const namespace = namespaceOf(object);
    const expiring = policies
      .exceptionsIn(namespace, task.rule)
      .filter(({ expiresAt }) => expiresAt > clock.now() && expiresAt < Infinity)
      .sort((left, right) => left.expiresAt - right.expiresAt);
    const isDeniedWithout = (expired: readonly Exception[]): boolean => {
      const left = policies.exceptions.filter((one) => one.reaches(namespace) && !expired.includes(one));
      const { violations, errors } = this.verdictOn(object, [task], this.storedWith(left));
      return violations.length > 0 || errors.some((error) => this.denies(error, true));
    };
    if (expiring.length === 0 || !isDeniedWithout(expiring)) return undefined;
    return expiring.find((_, at) => isDeniedWithout(expiring.slice(0, at + 1)));
  }

  /** Exceptions are taken away rather than the clock set on, which would also move the rules that read `now`. */
  private storedWith(exceptions: readonly Exception[]): StoredObjects {
    const key = exceptions.map(({ name }) => name).join();
    let stored = this.byExceptions.get(key);
    if (!stored) {
      if (this.byExceptions.size === MOST_CACHED_SETS) this.byExceptions.clear();
      stored = this.storedUnder(new PolicySet(this.settings.policies.policies, exceptions));
      this.byExceptions.set(key, stored);
    }
    return stored;
  }

  /** Of a ReplicaSet or a Job that the audit has seen. */
  private ownerOf(resource: ResourceRef): ResourceRef | undefined {
    const kind = kindOf({ ...resource });
    const requirement = this.settings.requirements?.find(({ source }) => sameKind(source.kind, kind));
    if (!requirement || this.whyNotReady([requirement]) !== undefined) return undefined;
    return controllerRefOf(this.view.stored(requirement, resource.namespace ?? '', resource.name));
  }

  private noteUnknownOwners(): void {
    const hasGap = (rule: Rule, reason: string): boolean =>
      this.coverage.gaps.some((gap) => ruleId(gap) === rule.id && gap.reason === reason);
    const onPods = [...this.rules].filter(judgesWhatIsMade);
    for (const requirement of this.settings.requirements ?? []) {
      const reason = this.whyNotReady([requirement]);
      if (reason === undefined) continue;
      for (const rule of onPods)
        if (!hasGap(rule, reason)) this.miss(rule, groupKind(requirement.source.kind), reason);
    }
  }
}

function resultsFor(resource: ResourceRef, all: Map<string, WorkloadResults>): WorkloadResults {
  const results = all.get(resourceKey(resource)) ?? new WorkloadResults(resource);
  all.set(resourceKey(resource), results);
  return results;
}
