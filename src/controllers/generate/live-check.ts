import type { LiveReader } from '../../engine/live-reader.js';
import type { PolicySet } from '../../engine/policy-set.js';
import type { Inventory } from '../../inventory/inventory.js';
import { groupKind, kindOf, type KindCatalog } from '../../k8s/kinds.js';
import { isTerminating, namespaceOf, uidOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import type { ResourceVersion } from '../../k8s/resource-version.js';
import { readOne } from '../../kube/watch/read-one.js';
import type { Installation } from '../../replica/installation.js';
import { sleep } from '../../util/clock.js';
import { Postponed } from '../task-queue.js';
import { wishOf, type Companion } from './companion.js';
import { companionKey, objectRefOf, resourceOf, type ObjectRef } from './object-ref.js';

export interface LiveCheckParts {
  readonly catalog: () => KindCatalog;
  readonly inventory: Inventory;
  readonly reader: LiveReader;
  readonly policies: () => PolicySet;
}

const POLL_MS = 5;
const LONGEST_WAIT_MS = 2000;
/** By then a watch has shown a write, or is stale. */
const REMEMBER_MS = 30_000;

/** Asks the API server before a write, since a plan comes from several watches and each is behind by its own amount. */
export class LiveCheck {
  /** By `groupKind` and namespace, the last object that was created; the oldest entry comes first. */
  private readonly creations = new Map<string, { version: ResourceVersion; at: number }>();

  constructor(
    private readonly installation: Installation,
    private readonly parts: LiveCheckParts,
  ) {}

  /** Undefined if it is gone, or is being deleted. */
  async triggerNow(ref: ObjectRef): Promise<KubeObject | undefined> {
    const resource = resourceOf(this.parts.catalog(), ref);
    const { object } = resource
      ? await readOne(this.installation.client, resource, ref.namespace, ref.name)
      : {};
    return uidOf(object) === ref.uid && !isTerminating(object) ? object : undefined;
  }

  /** The companion as its rule wants it at this moment. Throws `Postponed` if it doesn't. */
  async confirm(planned: Companion, isNew: boolean): Promise<Companion> {
    const { rule, key } = planned;
    const policies = this.parts.policies();
    const trigger = await this.triggerNow(planned.trigger);
    if (!trigger || !policies.rules.some(({ spec }) => spec === rule.spec)) throw new Postponed();
    if (isNew) await this.seeOwnCreations(planned);
    const hides = isNew ? (other: KubeObject) => companionKey(objectRefOf(other)) === key : planned.hides;
    const sources = { ...this.installation, ...this.parts, policies, reader: this.read };
    const wish = await wishOf(sources, rule, trigger, hides, true);
    if (typeof wish !== 'object' || wish.key !== key) throw new Postponed();
    return wish;
  }

  created(object: KubeObject): void {
    const at = this.installation.clock.monotonic();
    for (const [place, creation] of this.creations) {
      if (at - creation.at < REMEMBER_MS) break;
      this.creations.delete(place);
    }
    const place = `${groupKind(kindOf(object))} ${namespaceOf(object)}`;
    this.creations.delete(place);
    this.creations.set(place, { version: versionOf(object), at });
  }

  private readonly read: LiveReader = async (query, timeoutMs) => {
    const resource = this.parts.catalog().find(query.kind);
    if (!resource || query.name === undefined) return this.parts.reader(query, timeoutMs);
    const { object } = await readOne(this.installation.client, resource, query.namespace, query.name);
    return object ? [object] : [];
  };

  /** "Make one unless there is one" must see the one that was made a moment ago, by this rule or another. */
  private async seeOwnCreations({ rule, ref }: Companion): Promise<void> {
    const { clock } = this.installation;
    const startedAt = clock.monotonic();
    const isBehind = (): boolean =>
      rule.requirements.some((requirement) => {
        const { kind, namespace } = requirement.source;
        const creation = this.creations.get(`${groupKind(kind)} ${ref.namespace}`);
        if (!creation || requirement.live || ![ref.namespace, ''].includes(namespace)) return false;
        return (
          startedAt - creation.at < REMEMBER_MS &&
          this.parts.inventory.storeFor(requirement).position < creation.version
        );
      });
    while (isBehind()) {
      if (clock.monotonic() - startedAt > LONGEST_WAIT_MS) throw new Postponed();
      await sleep(clock, POLL_MS);
    }
  }
}
