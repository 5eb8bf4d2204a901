import { randomUUID } from 'node:crypto';
import { groupKind, kindOf } from '../../k8s/kinds.js';
import {
  isOwnedBy,
  isTerminating,
  ownersOf,
  uidOf,
  versionOf,
  type KubeObject,
} from '../../k8s/kube-object.js';
import { hasStatus } from '../../kube/client/api-error.js';
import type { Installation } from '../../replica/installation.js';
import { listAt, objectAt, own, withValueAt, type Json, type JsonObject } from '../../util/json.js';
import { Postponed } from '../task-queue.js';
import { marked, type Companion } from './companion.js';
import { NONCE_ANNOTATION, type CompanionStore } from './companion-store.js';
import type { LiveCheck } from './live-check.js';
import { contentHash, replaceContent } from './content.js';
import { withRemedy } from './rbac-errors.js';
import type { GateRecord, Records, RecordSpec } from './records.js';

export interface WriterParts {
  readonly store: CompanionStore;
  readonly records: Records;
  readonly liveCheck: LiveCheck;
  readonly isFromFile: (policy: string) => boolean;
}

/** These hold nothing but what the rule gives them, so nothing is lost by making them again. A claim's data would be. */
const REPLACEABLE = [
  'ConfigMap',
  'Secret',
  'RoleBinding.rbac.authorization.k8s.io',
  'ClusterRoleBinding.rbac.authorization.k8s.io',
];
const APPLY = { type: 'apply', force: true } as const;

const atVersion = (object: KubeObject, version: bigint): Json =>
  withValueAt(object, ['metadata', 'resourceVersion'], String(version));

/** Others may add labels, annotations and owners of their own. */
function hasMetadataOf(stored: KubeObject, wanted: KubeObject): boolean {
  const has = (field: string): boolean =>
    Object.entries(objectAt(wanted, 'metadata', field)).every(
      ([key, value]) => own(objectAt(stored, 'metadata', field), key) === (value ?? undefined),
    );
  const hasOwner = (owner: Json): boolean =>
    listAt(stored, 'metadata', 'ownerReferences').some((other) =>
      ['uid', 'kind', 'name'].every((key) => own(other, key) === own(owner, key)),
    );
  return has('labels') && has('annotations') && ownersOf(wanted).every(hasOwner);
}

/** Makes and repairs single companions. */
export class CompanionWriter {
  constructor(
    private readonly installation: Installation,
    private readonly parts: WriterParts,
  ) {}

  /** Resolves to false if an object that Tallygate did not make has the name. */
  async keep(companion: Companion, known: GateRecord | undefined): Promise<boolean> {
    const { store, records } = this.parts;
    const { stored, record, isOurs } = await store.find(companion.ref, known);
    const isSameTrigger = record?.trigger.uid === companion.trigger.uid;
    if (
      record &&
      !companion.rule.generate.lifecycle.synchronize &&
      (isOurs || (isSameTrigger && record.state !== 'Creating'))
    ) {
      await this.leaveToUsers(companion, record, isOurs ? stored : undefined);
      return true;
    }
    if (stored && !isOurs) {
      if (record) await records.remove(record);
      return false;
    }
    await (stored && record ? this.repair(companion, record, stored) : this.create(companion, record)).catch(
      (error: unknown) => {
        throw withRemedy(error, companion.object);
      },
    );
    return true;
  }

  private specOf({ rule, ref, trigger, hash }: Companion, uid: string): RecordSpec {
    return {
      format: 1,
      state: 'Made',
      object: { ...ref, uid },
      trigger,
      policy: rule.policy,
      rule: rule.name,
      isFromFile: this.parts.isFromFile(rule.policy),
      lifecycle: rule.generate.lifecycle,
      wanted: hash,
    };
  }

  private async recordMade(before: GateRecord, companion: Companion, stored: KubeObject): Promise<void> {
    const content = contentHash(stored, companion.object);
    await this.parts.records.write(before, { ...this.specOf(companion, uidOf(stored)), content });
  }

  private async create(planned: Companion, before: GateRecord | undefined): Promise<void> {
    const { store, records, liveCheck } = this.parts;
    const companion = await liveCheck.confirm(planned, true);
    const nonce = before?.nonce ?? randomUUID();
    const record = await records.write(before, { ...this.specOf(companion, ''), state: 'Creating', nonce });
    const object = withValueAt(
      marked(companion),
      ['metadata', 'annotations', NONCE_ANNOTATION],
      nonce,
    ) as KubeObject;
    // No object is at version 1, so this apply can only create.
    const stored = await store.patch(companion.ref, atVersion(object, 1n), APPLY);
    liveCheck.created(stored);
    await this.recordMade(record, companion, stored);
  }

  private async repair(planned: Companion, record: GateRecord, found: KubeObject): Promise<void> {
    const { store, liveCheck } = this.parts;
    const hasContent = ({ hash, object }: Companion): boolean =>
      record.wanted === hash && record.content === contentHash(found, object);
    if (hasContent(planned) && hasMetadataOf(found, marked(planned)))
      return this.recordMade(record, planned, found);

    // This also keeps us from putting back an owner that the garbage collector took off to orphan the object.
    const companion = await liveCheck.confirm(planned, false);
    let stored = await this.withoutFormerOwner(companion, record, found);
    const isReplaceable = REPLACEABLE.includes(groupKind(kindOf(found))) && !isTerminating(found);
    try {
      if (!hasContent(companion) && !companion.rule.generate.keepsAddedFields) {
        stored = await this.patchAt(companion, stored, replaceContent(stored, companion.object)).catch(
          (error: unknown) => {
            // The API server gives some kinds fields that can't be removed, such as a Job's selector.
            if (hasStatus(error, 422) && !isReplaceable) return stored;
            throw error;
          },
        );
      }
      stored = await store.patch(companion.ref, atVersion(marked(companion), versionOf(stored)), APPLY);
    } catch (error) {
      if (!hasStatus(error, 422) || !isReplaceable) throw error;
      return this.replace(companion, record);
    }
    await this.recordMade(record, companion, stored);
  }

  /** For a change to an immutable field. The old one goes only if nothing but its name is in the new one's way. */
  private async replace(companion: Companion, record: GateRecord): Promise<void> {
    const { store } = this.parts;
    try {
      await this.installation.client.create(store.resourceOf(companion.ref), marked(companion), {
        dryRun: true,
      });
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
    await store.delete(record, 'Replaced');
    const { stored } = await store.find(companion.ref, record);
    if (stored) throw new Postponed();
    await this.create(companion, record);
  }

  /** The record stays when its object goes, so that it is not made a second time. */
  private async leaveToUsers(
    companion: Companion,
    record: GateRecord,
    stored: KubeObject | undefined,
  ): Promise<void> {
    if (stored) await this.withoutFormerOwner(companion, record, stored);
    await this.parts.records.write(record, {
      ...this.specOf(companion, record.object.uid),
      wanted: undefined,
    });
  }

  /** An apply would drop it only if `managedFields` still says that we put it there. */
  private async withoutFormerOwner(
    companion: Companion,
    { trigger }: GateRecord,
    stored: KubeObject,
  ): Promise<KubeObject> {
    if (!isOwnedBy(stored, trigger.uid) || isOwnedBy(marked(companion), trigger.uid)) return stored;
    const value = ownersOf(stored).filter((owner) => own(owner, 'uid') !== trigger.uid);
    return this.patchAt(companion, stored, [{ op: 'replace', path: '/metadata/ownerReferences', value }]);
  }

  private patchAt(
    { ref }: Companion,
    stored: KubeObject,
    operations: readonly JsonObject[],
  ): Promise<KubeObject> {
    const precondition = {
      op: 'replace',
      path: '/metadata/resourceVersion',
      value: String(versionOf(stored)),
    };
    return this.parts.store.patch(ref, [precondition, ...operations], { type: 'json' });
  }
}
