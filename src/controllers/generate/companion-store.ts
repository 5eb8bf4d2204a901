import { groupKind, kindOf, type ApiResource, type KindCatalog } from '../../k8s/kinds.js';
import { uidOf, type KubeObject } from '../../k8s/kube-object.js';
import type { PatchOptions } from '../../kube/client/kube-api.js';
import type { Installation } from '../../replica/installation.js';
import { textAt, type Json } from '../../util/json.js';
import type { Metrics } from '../../webhook/metrics.js';
import { Postponed } from '../task-queue.js';
import type { GeneratedObjects } from './generated-objects.js';
import { resourceOf, type ObjectRef } from './object-ref.js';
import type { GateRecord, Records } from './records.js';

/** Ties a new object to the record that was written before it, until that has its uid. */
export const NONCE_ANNOTATION = 'tallygate.dev/nonce';

export interface StoreParts {
  readonly catalog: () => KindCatalog;
  readonly records: Records;
  readonly objects: GeneratedObjects;
  readonly metrics: Metrics;
  readonly isElected: () => boolean;
}

/** What has a name at this moment. */
export interface Found {
  readonly stored?: KubeObject;
  readonly record?: GateRecord;
  /** Whether the record proves that Tallygate made `stored`. */
  readonly isOurs: boolean;
}

/** Every read and write of a generated object goes through here. */
export class CompanionStore {
  constructor(
    private readonly installation: Installation,
    private readonly parts: StoreParts,
  ) {}

  resourceOf(ref: ObjectRef): ApiResource {
    const resource = resourceOf(this.parts.catalog(), ref);
    if (!resource) throw new Error(`the cluster does not serve ${groupKind(kindOf(ref))}`);
    return resource;
  }

  /** Completes the record of a creation that was cut short. */
  async find(ref: ObjectRef, record: GateRecord | undefined): Promise<Found> {
    const stored = await this.parts.objects.read(this.resourceOf(ref), ref);
    if (!stored || !record) return { stored, record, isOurs: false };
    if (record.state !== 'Creating') return { stored, record, isOurs: uidOf(stored) === record.object.uid };
    if (textAt(stored, 'metadata', 'annotations', NONCE_ANNOTATION) !== record.nonce)
      return { stored, record, isOurs: false };
    const object = { ...record.object, uid: uidOf(stored) };
    const made = await this.parts.records.write(record, {
      ...record,
      state: 'Made',
      object,
      nonce: undefined,
    });
    return { stored, record: made, isOurs: true };
  }

  /** The body must carry a resourceVersion or the uid, so that it can't land on an object that has taken the name since. */
  async patch(ref: ObjectRef, body: Json, options: PatchOptions): Promise<KubeObject> {
    if (!this.parts.isElected()) throw new Postponed();
    const stored = await this.installation.client.patch(
      this.resourceOf(ref),
      ref.namespace,
      ref.name,
      body,
      options,
    );
    this.parts.objects.wrote(stored);
    return stored;
  }

  /** Deletes the object with the record's uid, and no other. */
  async delete({ object, key, policy, rule }: GateRecord, reason: string): Promise<void> {
    const { client, logger } = this.installation;
    const { namespace, name, uid } = object;
    if (!this.parts.isElected() || !uid) throw new Postponed();
    if (!(await client.delete(this.resourceOf(object), namespace, name, { preconditions: { uid } }))) return;
    logger.info({ policy, rule, object: key, uid, reason }, 'deleted a generated object');
    this.parts.metrics.generatedDeletions.inc({ policy, rule, reason });
  }
}
