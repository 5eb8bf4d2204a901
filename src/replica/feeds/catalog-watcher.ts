import { KindCatalog } from '../../k8s/kinds.js';
import { nameOf, type KubeObject } from '../../k8s/kube-object.js';
import type { ObjectSink } from '../../k8s/object-sink.js';
import { discover } from '../../kube/discovery.js';
import { withOldestKinds } from '../../kube/oldest-kinds.js';
import { ReplicaFields } from '../../kube/replica-fields.js';
import { API_SERVICES, CRDS } from '../../kube/resources.js';
import { Reflector } from '../../kube/watch/reflector.js';
import { METADATA } from '../../kube/watch/selection.js';
import { Emitter } from '../../util/emitter.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Installation } from '../installation.js';

// Discovery trails the event that announces a CRD, so it is asked again at growing intervals. The longest also
// covers an installation that may not watch CRDs.
const FIRST_FOLLOW_UP_MS = 200;
const LONGEST_INTERVAL_MS = 60_000;

/**
 * An operator may install thousands of CRDs in a row, and discovery grows with each. Only then are changes gathered,
 * since a policy is often applied right after its CRD.
 */
const gatherMsFor = ({ resources }: KindCatalog): number => Math.max(resources.length - 500, 0);

const describe = ({ resources }: KindCatalog): string =>
  resources
    .map((resource) => JSON.stringify(resource))
    .sort()
    .join();

/** The kinds that the cluster serves, kept current as CRDs and aggregated APIs come and go. */
export class CatalogWatcher {
  /** The same object until something changes. */
  catalog = new KindCatalog([]);
  isLoaded = false;
  readonly changed = new Emitter();
  private description = '';
  private intervalMs = FIRST_FOLLOW_UP_MS;
  private isGathering = false;
  private readonly queue: WorkQueue;
  private readonly reflectors: Reflector[];
  private readonly replicaFields: ReplicaFields;

  constructor(private readonly installation: Installation) {
    this.queue = new WorkQueue(
      'discover the kinds that the cluster serves',
      () => this.refresh(),
      installation,
    );
    this.replicaFields = new ReplicaFields(installation.client);
    const changed = (object: KubeObject): void => {
      this.replicaFields.forget(nameOf(object));
      this.intervalMs = FIRST_FOLLOW_UP_MS;
      if (!this.isGathering) this.queue.triggerAfter(gatherMsFor(this.catalog));
      this.isGathering = true;
    };
    const ignore = (): void => undefined;
    const sink: ObjectSink = {
      upsert: changed,
      remove: changed,
      beginList: ignore,
      endList: () => [],
      advance: ignore,
    };
    this.reflectors = [CRDS, API_SERVICES].map(
      (resource) => new Reflector({ ...installation, namespace: '', resource, sink, fields: METADATA }),
    );
  }

  start(): void {
    this.queue.trigger();
    for (const reflector of this.reflectors) reflector.start();
  }

  stop(): void {
    this.queue.stop();
    for (const reflector of this.reflectors) reflector.stop();
  }

  private async refresh(): Promise<void> {
    const { client } = this.installation;
    this.isGathering = false;
    const { catalog, failedGroups } = await discover(client, {}, this.replicaFields);
    // A group that did not answer may still exist, and dropping its kinds would take them out of the webhook's rules.
    const kept = this.catalog.resources.filter(
      (resource) => failedGroups.includes(resource.group) && !catalog.find(resource),
    );
    const next = new KindCatalog([...catalog.resources, ...kept], { discovery: { failedGroups: [] } });
    this.followUp();
    const description = describe(next);
    if (this.isLoaded && description === this.description) return;
    this.catalog = await withOldestKinds(client, next);
    this.description = description;
    this.isLoaded = true;
    this.changed.emit();
  }

  private followUp(): void {
    if (this.isGathering) return;
    this.queue.triggerAfter(this.intervalMs);
    this.intervalMs = Math.min(this.intervalMs * 3, LONGEST_INTERVAL_MS);
  }
}
