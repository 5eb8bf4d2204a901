import type { ApiResource } from '../../k8s/kinds.js';
import { generationOf, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { isConditionTrue } from '../../k8s/status-conditions.js';
import { GATE_EXCEPTIONS, GATE_POLICIES } from '../../kube/resources.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { ObjectCache, type ObjectChange } from '../../kube/watch/object-cache.js';
import { METADATA } from '../../kube/watch/selection.js';
import { Emitter } from '../../util/emitter.js';
import { own } from '../../util/json.js';
import type { Installation } from '../installation.js';
import type { Documents } from './policy-loader.js';

/** Each load goes through every policy, and a new replica changes every status: a load for each would be quadratic. */
const GATHER_MS_PER_OBJECT = 0.2;

const isSameGeneration = ({ before, after }: ObjectChange = {}): boolean =>
  before !== undefined && uidOf(before) === uidOf(after) && generationOf(before) === generationOf(after);

const isAccepted = (object: KubeObject): boolean => isConditionTrue(own(object, 'status'), 'Accepted');

/** The GatePolicies and GateExceptions of the cluster, and those from files beside them. */
export class PolicySources {
  readonly changed = new Emitter();
  private files: readonly KubeObject[] = [];
  private count = 0;
  private cancelGathering?: () => void;
  private readonly policies: ObjectCache;
  private readonly exceptions: ObjectCache;

  constructor(private readonly installation: Installation) {
    const cache = (resource: ApiResource): ObjectCache =>
      new ObjectCache({
        ...installation,
        namespace: '',
        resource,
        onChange: (change) => this.observe(change),
      });
    this.policies = cache(GATE_POLICIES);
    this.exceptions = cache(GATE_EXCEPTIONS);
  }

  start(): void {
    this.policies.start();
    this.exceptions.start();
  }

  stop(): void {
    this.cancelGathering?.();
    this.policies.stop();
    this.exceptions.stop();
  }

  setFiles(documents: readonly KubeObject[]): void {
    this.files = documents;
    this.changed.emit();
  }

  readonly cacheOf = (resource: ApiResource): ObjectCache =>
    resource === GATE_POLICIES ? this.policies : this.exceptions;

  documents(): Documents | undefined {
    if (!this.policies.health().synced || !this.exceptions.health().synced) return undefined;
    const resources = [...this.policies.values(), ...this.exceptions.values()];
    // Accepted ones come first: if memory is short, a replica that starts must leave out the same ones as its peers.
    return {
      resources: [...resources.filter(isAccepted), ...resources.filter((one) => !isAccepted(one))],
      files: this.files,
    };
  }

  /** Why the policies here may not be the cluster's, if so. */
  problem(): string | undefined {
    const unsound = [this.policies.health(), this.exceptions.health()].find(
      ({ synced, stale }) => !synced || stale,
    );
    if (unsound?.error?.status === 404) return "Tallygate's CRDs are not installed: apply manifests/crds";
    return (
      unsound && `the policies are not being watched${unsound.error ? `: ${unsound.error.message}` : ' yet'}`
    );
  }

  /** What exists at this moment, whatever the watches have shown: metadata only. */
  async listAfresh(): Promise<KubeObject[]> {
    const objects: KubeObject[] = [];
    for (const resource of [GATE_POLICIES, GATE_EXCEPTIONS]) {
      for await (const { items } of listPages(this.installation.client, resource, { fields: METADATA }))
        objects.push(...items);
    }
    return objects;
  }

  /** An edit is passed on at once. Changes of status are gathered, for longer the more objects there are. */
  private observe(change?: ObjectChange): void {
    this.count += Number(change?.after !== undefined) - Number(change?.before !== undefined);
    if (!isSameGeneration(change)) this.changed.emit();
    else {
      this.cancelGathering ??= this.installation.clock.after(this.count * GATHER_MS_PER_OBJECT, () => {
        this.cancelGathering = undefined;
        this.changed.emit();
      });
    }
  }
}
