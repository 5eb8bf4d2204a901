import { z } from 'zod';
import { API_VERSION } from '../../k8s/api-group.js';
import { labelsOf, nameOf, uidOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import { GATE_RECORDS } from '../../kube/resources.js';
import { ObjectCache, type ObjectChange } from '../../kube/watch/object-cache.js';
import type { Installation } from '../../replica/installation.js';
import { Emitter } from '../../util/emitter.js';
import { deepEqual, fingerprint, own, textAt } from '../../util/json.js';
import { numeral } from '../../util/text.js';
import { companionKey, objectRefSchema } from './object-ref.js';

const retention = z.enum(['Delete', 'Retain']);

const specSchema = z.object({
  format: z.literal(1),
  /**
   * Creating: written before the object, so that no crash leaves one without a record.
   * Inherited: taken from the object's marks, and so neither changed nor deleted until a rule wants it.
   * Retained: left to its users, unless a rule wants it again.
   */
  state: z.enum(['Creating', 'Made', 'Inherited', 'Retained']),
  object: objectRefSchema,
  trigger: objectRefSchema,
  policy: z.string(),
  rule: z.string(),
  isFromFile: z.boolean(),
  lifecycle: z.object({
    synchronize: z.boolean(),
    whenRuleRemoved: retention,
    whenTriggerRemoved: retention,
  }),
  nonce: z.string().optional(),
  wanted: z.string().optional(),
  content: z.string().optional(),
});

export type RecordSpec = z.infer<typeof specSchema>;

/** A label, so that a person can list the held ones and approve them with one command. */
export type Deletion = 'held' | 'approved';

export interface GateRecord extends RecordSpec {
  /** The `companionKey` of its object. */
  readonly key: string;
  readonly deletion?: Deletion;
  readonly stored: { readonly name: string; readonly uid: string; readonly resourceVersion: string };
}

const POLICY_LABEL = 'tallygate.dev/policy';
const DELETION_LABEL = 'tallygate.dev/deletion';
/** Tenants decide how many triggers there are, and the elected replica keeps every record in memory. */
const MAX_PER_NAMESPACE = 10_000;

/** A label's value has at most 63 characters, and a policy's name 253. */
const policyLabel = (policy: string): string =>
  policy.length <= 63 ? policy : `${policy.slice(0, 54)}-${fingerprint(policy, 8)}`;

export const approvalCommand = (namespace: string, policy: string): string =>
  `kubectl -n ${namespace} label gaterecords -l ${POLICY_LABEL}=${policyLabel(policy)},${DELETION_LABEL}=held ` +
  `--overwrite ${DELETION_LABEL}=approved`;

function parse(object: KubeObject | undefined): GateRecord | undefined {
  const { data } = specSchema.safeParse(own(object, 'spec'));
  if (!data) return undefined;
  const label = textAt(labelsOf(object), DELETION_LABEL);
  return {
    ...data,
    key: companionKey(data.object),
    deletion: label === 'held' || label === 'approved' ? label : undefined,
    stored: { name: nameOf(object), uid: uidOf(object), resourceVersion: String(versionOf(object)) },
  };
}

/**
 * The proof of what Tallygate made: a GateRecord for each object, with the uid that the API server gave it. They are
 * in Tallygate's namespace, where no tenant writes, and no tenant can choose a uid.
 */
export class Records {
  readonly changed = new Emitter();
  private readonly byKey = new Map<string, GateRecord>();
  /** By the namespace of their objects. */
  private readonly counts = new Map<string, number>();
  private readonly cache: ObjectCache;

  constructor(private readonly installation: Installation) {
    this.cache = new ObjectCache({
      ...installation,
      resource: GATE_RECORDS,
      onChange: (change) => this.observe(change),
    });
  }

  start(): void {
    this.cache.start();
  }

  stop(): void {
    this.cache.stop();
  }

  health(): ReturnType<ObjectCache['health']> {
    return this.cache.health();
  }

  get(key: string): GateRecord | undefined {
    return this.byKey.get(key);
  }

  values(): GateRecord[] {
    return [...this.byKey.values()];
  }

  /** Replaces `before`, and fails with a 409 if that is not the latest. A write that changes nothing is not made. */
  async write(before: GateRecord | undefined, fields: RecordSpec, deletion?: Deletion): Promise<GateRecord> {
    const { client, namespace } = this.installation;
    const spec = specSchema.parse(fields);
    if (before && before.deletion === deletion && deepEqual(specSchema.parse(before), spec)) return before;
    if (
      !before &&
      spec.state === 'Creating' &&
      (this.counts.get(spec.object.namespace) ?? 0) >= MAX_PER_NAMESPACE
    )
      throw new Error(
        `its namespace has ${numeral(MAX_PER_NAMESPACE)} generated objects, which is the limit`,
      );

    const name = `${spec.object.kind.toLowerCase()}-${fingerprint(companionKey(spec.object), 24)}`;
    const labels = { [POLICY_LABEL]: policyLabel(spec.policy), [DELETION_LABEL]: deletion };
    const metadata = { name, ...before?.stored, namespace, labels };
    const object = { apiVersion: API_VERSION, kind: GATE_RECORDS.kind, metadata, spec };
    const written = await (before
      ? client.replace(GATE_RECORDS, object)
      : client.create(GATE_RECORDS, object));
    this.cache.remember(written);
    const record = parse(written);
    if (!record)
      throw new Error('the API server changed a GateRecord as it was written; apply manifests/crds');
    return record;
  }

  async remove(record: GateRecord): Promise<void> {
    const { client, namespace } = this.installation;
    const { name, ...preconditions } = record.stored;
    await client.delete(GATE_RECORDS, namespace, name, { preconditions });
    this.forget(record);
  }

  private observe({ before, after }: ObjectChange = {}): void {
    this.forget(parse(before));
    const record = parse(after);
    if (record) {
      if (!this.byKey.has(record.key)) this.count(record, 1);
      this.byKey.set(record.key, record);
    } else if (after) {
      this.installation.logger.warn(
        { record: nameOf(after) },
        "can't read a GateRecord; its object is left alone",
      );
    }
    this.changed.emit();
  }

  private forget(record: GateRecord | undefined): void {
    if (!record || this.byKey.get(record.key)?.stored.uid !== record.stored.uid) return;
    this.byKey.delete(record.key);
    this.count(record, -1);
  }

  private count({ object: { namespace } }: GateRecord, by: number): void {
    const count = (this.counts.get(namespace) ?? 0) + by;
    if (count > 0) this.counts.set(namespace, count);
    else this.counts.delete(namespace);
  }
}
