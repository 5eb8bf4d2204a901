import { API_VERSION } from '../../k8s/api-group.js';
import {
  isOwnedBy,
  isTerminating,
  nameOf,
  objectKey,
  ownersOf,
  uidOf,
  versionOf,
  type KubeObject,
} from '../../k8s/kube-object.js';
import { GATE_POLICIES, LEASES } from '../../kube/resources.js';
import { ObjectCache } from '../../kube/watch/object-cache.js';
import type { Installation } from '../../replica/installation.js';
import { Emitter } from '../../util/emitter.js';
import { fingerprint, textAt } from '../../util/json.js';
import { Postponed, type Task } from '../task-queue.js';

const LABEL = 'tallygate.dev/generating';
const POLICY_ANNOTATION = 'tallygate.dev/policy';

const leaseName = (policy: string): string => `tallygate-policy-${fingerprint(policy, 20)}`;
const isOwnerless = (lease: KubeObject | undefined): boolean =>
  lease !== undefined && ownersOf(lease).length === 0;

/**
 * Tells `kubectl delete --cascade=orphan` of a policy from a plain deletion, even one made while Tallygate was down.
 * Each policy that generates owns a Lease: the garbage collector deletes it with the policy, or else orphans it.
 */
export class PolicyLeases {
  readonly changed = new Emitter();
  private readonly cache: ObjectCache;

  constructor(private readonly installation: Installation) {
    const onChange = (): void => this.changed.emit();
    this.cache = new ObjectCache({ ...installation, resource: LEASES, labelSelector: LABEL, onChange });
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

  /** The names of the policies that were deleted with their objects orphaned. */
  orphaned(): string[] {
    return this.cache
      .values()
      .filter(isOwnerless)
      .flatMap((lease) => textAt(lease, 'metadata', 'annotations', POLICY_ANNOTATION) ?? []);
  }

  /** Whatever the watch has shown. */
  async isOrphanedNow(policy: string): Promise<boolean> {
    const { client, namespace } = this.installation;
    return isOwnerless(await client.get(LEASES, namespace, leaseName(policy)));
  }

  isOwnedBy(policy: KubeObject): boolean {
    return isOwnedBy(this.leaseOf(nameOf(policy)), uidOf(policy));
  }

  /** By policy name. `withObjects` are the policies that still have objects which are not retained. */
  tasksFor(owners: readonly KubeObject[], withObjects: ReadonlySet<string>): Task[] {
    const task = (policy: string, inputs: string, run: () => Promise<void>): Task => ({
      key: policy,
      group: `policy ${policy}`,
      inputs,
      run,
      onFailure: (error) => this.installation.logger.warn({ policy, error }, "can't write a policy's Lease"),
    });
    const orphaned = this.orphaned();
    return [
      ...owners
        .filter((owner) => !this.isOwnedBy(owner) && !orphaned.includes(nameOf(owner)))
        .map((owner) => task(nameOf(owner), uidOf(owner), () => this.giveTo(owner))),
      ...orphaned
        .filter((policy) => !withObjects.has(policy))
        .map((policy) => task(policy, 'orphaned', () => this.remove(policy))),
    ];
  }

  private async giveTo(policy: KubeObject): Promise<void> {
    const { client, namespace } = this.installation;
    const name = nameOf(policy);
    const before = this.leaseOf(name);
    // The watch may be showing a policy that has been orphaned. A Lease made for that would make it look deleted.
    const current = await client.get(GATE_POLICIES, '', name);
    if (uidOf(current) !== uidOf(policy) || isTerminating(current) || isOwnerless(before))
      throw new Postponed();
    const metadata = {
      name: leaseName(name),
      namespace,
      resourceVersion: before && String(versionOf(before)),
      labels: { [LABEL]: 'true' },
      annotations: { [POLICY_ANNOTATION]: name },
      ownerReferences: [{ apiVersion: API_VERSION, kind: GATE_POLICIES.kind, name, uid: uidOf(policy) }],
    };
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata };
    this.cache.remember(await (before ? client.replace(LEASES, lease) : client.create(LEASES, lease)));
  }

  private async remove(policy: string): Promise<void> {
    const { client, namespace } = this.installation;
    const lease = this.leaseOf(policy);
    if (!isOwnerless(lease)) return;
    await client.delete(LEASES, namespace, leaseName(policy), { preconditions: { uid: uidOf(lease) } });
  }

  private leaseOf(policy: string): KubeObject | undefined {
    return this.cache.get(objectKey(this.installation.namespace, leaseName(policy)));
  }
}
