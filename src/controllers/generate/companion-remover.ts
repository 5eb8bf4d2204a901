import { isTerminating } from '../../k8s/kube-object.js';
import type { Lifecycle } from '../../policy/capabilities.js';
import { GENERATED_BY, GENERATED_LABEL } from '../../policy/marks.js';
import type { Installation } from '../../replica/installation.js';
import { Postponed } from '../task-queue.js';
import type { CompanionStore } from './companion-store.js';
import type { LiveCheck } from './live-check.js';
import type { Disposal } from './disposals.js';
import type { PolicyLeases } from './policy-leases.js';
import { approvalCommand, type GateRecord, type Records } from './records.js';

export interface RemoverParts {
  readonly store: CompanionStore;
  readonly records: Records;
  readonly leases: PolicyLeases;
  readonly liveCheck: LiveCheck;
}

/** Carries out what is decided for an object that no rule asks for. */
export class CompanionRemover {
  constructor(
    private readonly installation: Installation,
    private readonly parts: RemoverParts,
  ) {}

  async dispose(known: GateRecord, { action, reason, lifecycle }: Disposal): Promise<void> {
    const { store, records, leases, liveCheck } = this.parts;
    const { stored, record = known, isOurs } = await store.find(known.object, known);
    if (!stored || !isOurs) {
      // That an object was made once must outlast its deletion by a tenant, while its rule may yet want it.
      const isRemembered =
        record.state === 'Made' && !lifecycle.synchronize && ['leave', 'wait'].includes(action);
      return isRemembered ? this.note(record, lifecycle) : records.remove(record);
    }
    switch (action) {
      case 'leave':
      case 'wait':
        return this.note(record, lifecycle, reason === 'undecided' ? undefined : record.deletion);
      case 'hold':
        return this.hold(record, lifecycle);
      case 'retain':
        // The inventory leaves out the objects that it has no room for.
        if (reason === 'TriggerRemoved' && (await liveCheck.triggerNow(record.trigger)))
          throw new Postponed();
        return this.retain(record, reason);
      case 'delete':
        if (isTerminating(stored)) return;
        // An object that has outlived its trigger was orphaned by whoever deleted that.
        if (!(await liveCheck.triggerNow(record.trigger))) return this.retain(record, 'TriggerRemoved');
        if (await leases.isOrphanedNow(record.policy)) return this.retain(record, 'Orphaned');
        return store.delete(record, reason);
    }
  }

  private async note(
    record: GateRecord,
    lifecycle: Lifecycle,
    deletion?: GateRecord['deletion'],
  ): Promise<void> {
    await this.parts.records.write(record, { ...record, lifecycle }, deletion);
  }

  private async hold(record: GateRecord, lifecycle: Lifecycle): Promise<void> {
    const { logger, namespace } = this.installation;
    const { policy, rule, key, deletion } = record;
    await this.note(record, lifecycle, 'held');
    const approve = approvalCommand(namespace, policy);
    if (deletion !== 'held')
      logger.warn({ policy, rule, object: key, approve }, 'a mass deletion is held back');
  }

  private async retain(record: GateRecord, reason: string): Promise<void> {
    const { policy, rule, key, object } = record;
    await this.parts.records.write(record, { ...record, state: 'Retained' });
    this.installation.logger.info(
      { policy, rule, object: key, reason },
      'a generated object is left to its users',
    );
    // The marks would say that it is still looked after, and a release without records deletes by them.
    const marks = { labels: { [GENERATED_LABEL]: null }, annotations: { [GENERATED_BY]: null } };
    await this.parts.store.patch(object, { metadata: { ...marks, uid: object.uid } }, { type: 'merge' });
  }
}
