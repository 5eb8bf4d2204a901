import type { GenerateRule } from '../../engine/generate-rules.js';
import { groupKind, kindOf } from '../../k8s/kinds.js';
import { ruleId, type RuleRef } from '../../policy/rule-ref.js';
import type { Installation } from '../../replica/installation.js';
import { deepEqual } from '../../util/json.js';
import type { ObjectState, PassProgress } from '../status/progress.js';
import { Postponed, type Task, type TaskQueue } from '../task-queue.js';
import type { Companion } from './companion.js';
import type { CompanionPlan } from './companion-plan.js';
import { CompanionRemover } from './companion-remover.js';
import { CompanionStore, type StoreParts } from './companion-store.js';
import { CompanionWriter, type WriterParts } from './companion-writer.js';
import { LiveCheck, type LiveCheckParts } from './live-check.js';
import type { Disposal, Disposals } from './disposals.js';
import { companionKey, type ObjectRef } from './object-ref.js';
import type { PolicyLeases } from './policy-leases.js';
import { approvalCommand, type GateRecord } from './records.js';

interface ReconcilerParts extends StoreParts, LiveCheckParts, Pick<WriterParts, 'isFromFile'> {
  readonly leases: PolicyLeases;
  readonly disposals: Disposals;
  readonly tasks: TaskQueue;
}

/** What a task found, which holds until its inputs, the record or the object change. */
interface Result {
  readonly inputs: string;
  readonly record: GateRecord | undefined;
  readonly isTaken: boolean;
}

interface Job {
  readonly rule: RuleRef;
  readonly ref: ObjectRef;
  readonly record: GateRecord | undefined;
  readonly inputs: string;
  /** Resolves to whether another's object has the name. */
  readonly run: () => Promise<boolean>;
}

export const refOfRule = ({ policy, name }: GenerateRule): RuleRef => ({ policy, rule: name });

const isHolder = (record: GateRecord, { rule, trigger }: Companion): boolean =>
  ruleId(record) === rule.id && [trigger.uid, ''].includes(record.trigger.uid);

/** Holds a plan against the records: says who gets each name, makes a task for each difference, and counts. */
export class Reconciler {
  private readonly results = new Map<string, Result>();
  private readonly liveCheck: LiveCheck;
  private readonly writer: CompanionWriter;
  private readonly remover: CompanionRemover;

  constructor(
    private readonly installation: Installation,
    private readonly parts: ReconcilerParts,
  ) {
    const liveCheck = (this.liveCheck = new LiveCheck(installation, parts));
    const store = new CompanionStore(installation, parts);
    this.writer = new CompanionWriter(installation, { ...parts, store, liveCheck });
    this.remover = new CompanionRemover(installation, { ...parts, store, liveCheck });
  }

  /** Yields the tasks, and `undefined` wherever it may pause. `records` are those that the plan was made from. */
  *tasksFor(
    plan: CompanionPlan,
    records: readonly GateRecord[],
    progress: PassProgress,
  ): Iterable<Task | undefined> {
    const { leases, disposals, objects } = this.parts;
    const byKey = new Map(records.map((record) => [record.key, record]));
    const orphaned = new Set(leases.orphaned());
    const isOrphaned = ({ policy, state }: GateRecord): boolean => orphaned.has(policy) && state === 'Made';
    const kept = new Set<string>();
    for (const [key, companions] of plan.wanted) {
      const record = byKey.get(key);
      const chosen = record && isOrphaned(record) ? undefined : this.choose(companions, record, plan);
      for (const other of companions) if (other !== chosen) this.countLoser(other, chosen, record, progress);
      if (chosen) kept.add(key);
      yield chosen && this.keep(chosen, record, plan, progress);
    }

    const unasked = records.filter(({ key }) => !kept.has(key));
    const reasons = new Map(
      unasked.map((record) => [record, isOrphaned(record) ? ('Orphaned' as const) : plan.absenceOf(record)]),
    );
    for (const [record, disposal] of disposals.decide(records, reasons))
      yield this.dispose(record, disposal, progress);

    const isInUse = (key: string): boolean => kept.has(key) || this.parts.records.get(key) !== undefined;
    objects.keepOnly(isInUse);
    for (const key of this.results.keys()) if (!isInUse(key)) this.results.delete(key);
  }

  /** The first maker keeps a name for as long as it may still want it. */
  private choose(
    companions: readonly Companion[],
    record: GateRecord | undefined,
    plan: CompanionPlan,
  ): Companion | undefined {
    const holder = record && companions.find((companion) => isHolder(record, companion));
    if (holder || !record || record.state === 'Retained') return holder ?? companions[0];
    if (plan.absenceOf(record) === 'undecided') return undefined;
    // Marks are all that speaks for an inherited one, so it is believed only for the trigger that they name.
    return companions.find(
      ({ trigger }) => record.state !== 'Inherited' || trigger.uid === record.trigger.uid,
    );
  }

  private countLoser(
    loser: Companion,
    chosen: Companion | undefined,
    record: GateRecord | undefined,
    progress: PassProgress,
  ): void {
    // Several triggers of one rule may want the very same object: a pull secret beside each ServiceAccount, say.
    if (loser.rule === chosen?.rule && deepEqual(loser.object, chosen.object)) return;
    const holder = chosen ? { ...refOfRule(chosen.rule), trigger: chosen.trigger } : record;
    const problem =
      holder && `${loser.key} is made by ${ruleId(holder)}, for ${companionKey(holder.trigger)}`;
    progress.count(refOfRule(loser.rule), 'conflicts', problem);
  }

  private keep(
    companion: Companion,
    record: GateRecord | undefined,
    plan: CompanionPlan,
    progress: PassProgress,
  ): Task | undefined {
    const rule = refOfRule(companion.rule);
    const isTakeover =
      record &&
      record.state !== 'Retained' &&
      !isHolder(record, companion) &&
      plan.absenceOf(record) === 'TriggerRemoved';
    const run = async (): Promise<boolean> => {
      // The inventory leaves out the objects that it has no room for.
      if (isTakeover && (await this.liveCheck.triggerNow(record.trigger))) throw new Postponed();
      return !(await this.writer.keep(companion, record));
    };
    const inputs = `${companion.hash} ${this.parts.isFromFile(rule.policy)}`;
    const task = this.taskFor({ rule, ref: companion.ref, record, inputs, run });
    if (task && this.countFailure(task, rule, progress)) return task;
    // An object that has changed is read again, and until then counts as it did.
    const result = this.results.get(companion.key);
    if (result?.isTaken)
      progress.count(rule, 'conflicts', `${companion.key} exists, and Tallygate did not make it`);
    else
      progress.count(
        rule,
        result?.inputs === inputs || (record?.state === 'Made' && record.wanted === companion.hash)
          ? 'made'
          : 'pending',
      );
    return task;
  }

  private dispose(record: GateRecord, disposal: Disposal, progress: PassProgress): Task | undefined {
    const run = (): Promise<boolean> => this.remover.dispose(record, disposal).then(() => false);
    // If the kind can't be watched, it can't be read either.
    const problem = this.parts.objects.problem(groupKind(kindOf(record.object)));
    const job = { rule: record, ref: record.object, record, inputs: JSON.stringify(disposal), run };
    const task = problem === undefined ? this.taskFor(job) : undefined;
    if (task && this.countFailure(task, record, progress)) return task;
    const [state, note] = this.standingOf(record, disposal);
    if (state) progress.count(record, state, note && `${record.key} ${note}`);
    return task;
  }

  private standingOf(
    { state, policy, deletion }: GateRecord,
    { action, reason, isDoomed }: Disposal,
  ): [ObjectState?, string?] {
    if (state === 'Retained' || state === 'Creating') return [];
    if (reason === 'undecided') return ['made'];
    if (state === 'Inherited')
      return reason === 'NotWanted'
        ? ['made', 'is not wanted, but only its marks say that Tallygate made it; delete it yourself']
        : [];
    // Until its record says so, a hold would not outlast a restart, and the command to approve it would miss it.
    if (action !== 'hold' || deletion !== 'held') return isDoomed ? ['awaitingDeletion'] : [];
    return [
      'held',
      `is part of a mass deletion; to go ahead, run: ${approvalCommand(this.installation.namespace, policy)}`,
    ];
  }

  private countFailure(task: Task, rule: RuleRef, progress: PassProgress): boolean {
    const failure = this.parts.tasks.failureOf(task);
    if (failure === undefined) progress.isSettled = false;
    else progress.count(rule, 'failed', `${task.key}: ${failure}`);
    return failure !== undefined;
  }

  /** None if nothing has changed since the last one ended. */
  private taskFor({ rule: { policy, rule }, ref, record, inputs, run }: Job): Task | undefined {
    const { records, objects, metrics } = this.parts;
    const { logger } = this.installation;
    const key = companionKey(ref);
    const last = this.results.get(key);
    if (last?.inputs === inputs && last.record === record && objects.isAsChecked(ref)) return undefined;
    return {
      key,
      group: ref.namespace,
      // Deleting an object that can't be repaired is the way to have it made again.
      inputs: `${inputs} ${Boolean(objects.uidAt(ref))}`,
      run: async () => {
        if (records.get(key) !== record) return;
        // Until it has succeeded, reading the object must not make it look done.
        if (last) this.results.set(key, { ...last, inputs: '' });
        const isTaken = await run();
        this.results.set(key, { inputs, record: records.get(key), isTaken });
        if (isTaken && !last?.isTaken)
          logger.info(
            { policy, rule, object: key },
            'an object that Tallygate did not make has that name, and is left alone',
          );
      },
      onFailure(error) {
        metrics.ruleErrors.inc({ policy, rule, reason: 'evaluation' });
        logger.warn({ policy, rule, object: key, error }, "can't write a generated object");
      },
    };
  }
}
