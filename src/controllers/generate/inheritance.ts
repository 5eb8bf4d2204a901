import type { GenerateRules } from '../../engine/generate-rules.js';
import { groupKind, type ApiResource, type KindCatalog } from '../../k8s/kinds.js';
import { namespaceOf, ownersOf, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { LEASES } from '../../kube/resources.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { METADATA } from '../../kube/watch/selection.js';
import { GENERATED_LABEL } from '../../policy/marks.js';
import { NAMES, type Installation } from '../../replica/installation.js';
import { messageOf } from '../../util/errors.js';
import { listAt, own, textAt, withValueAt } from '../../util/json.js';
import { companionKey, objectRefOf } from './object-ref.js';
import type { Records, RecordSpec } from './records.js';

const ANNOTATION = 'tallygate.dev/generated-kinds';
const RETRY_MS = 10_000;
const AT_ONCE = 8;

/** A copy has the marks too, but `kubectl get` leaves this out of it. */
const wasAppliedByUs = (object: KubeObject): boolean =>
  listAt(object, 'metadata', 'managedFields').some(
    (entry) => own(entry, 'manager') === 'tallygate' && own(entry, 'operation') === 'Apply',
  );

function inherited(object: KubeObject, rules: GenerateRules): RecordSpec | undefined {
  const maker = rules.markedMakerOf(object);
  if (!maker || !wasAppliedByUs(object)) return undefined;
  const name = textAt(ownersOf(object)[0], 'name') ?? '';
  return {
    ...maker,
    format: 1,
    state: 'Inherited',
    object: objectRefOf(object),
    trigger: { ...maker.trigger, namespace: namespaceOf(object), name },
    isFromFile: false,
    lifecycle: { synchronize: true, whenRuleRemoved: 'Retain', whenTriggerRemoved: 'Retain' },
  };
}

/**
 * Writes records for the objects of a release that kept none. That release lists their kinds in a Lease, which is
 * deleted here: so marks are believed this once, and only when someone who may write in our namespace asks for it.
 */
export class Inheritance {
  /** By `groupKind`, those whose objects may still lack records, and why. */
  readonly unfinished = new Map<string, string>();
  private retryAt = -Infinity;

  constructor(
    private readonly installation: Installation,
    private readonly records: Records,
  ) {}

  async take(catalog: KindCatalog, rules: GenerateRules): Promise<void> {
    const { client, clock, namespace } = this.installation;
    if (clock.monotonic() < this.retryAt) return;
    const lease = await client.get(LEASES, namespace, NAMES.generatedKinds);
    const listed = textAt(lease, 'metadata', 'annotations', ANNOTATION) ?? '';
    this.unfinished.clear();
    for (const kind of listed.split(' ').filter(Boolean)) {
      // A kind that isn't served may be one whose API is down, so it stays in the Lease.
      const resource = catalog.preferred.find((served) => groupKind(served) === kind);
      try {
        if (!resource) throw new Error('the cluster does not serve it');
        await this.takeKind(resource, rules);
      } catch (error) {
        this.unfinished.set(kind, `can't look for a ${kind} that was generated earlier: ${messageOf(error)}`);
      }
    }
    const left = [...this.unfinished.keys()].join(' ');
    if (lease && !left)
      await client.delete(LEASES, namespace, NAMES.generatedKinds, { preconditions: { uid: uidOf(lease) } });
    else if (lease && left !== listed)
      await client.replace(
        LEASES,
        withValueAt(lease, ['metadata', 'annotations', ANNOTATION], left) as KubeObject,
      );
    this.retryAt = left ? clock.monotonic() + RETRY_MS : Infinity;
  }

  private async takeKind(resource: ApiResource, rules: GenerateRules): Promise<void> {
    const { client, logger } = this.installation;
    const options = { labelSelector: GENERATED_LABEL, fields: METADATA, onExpired: 'resume' } as const;
    let objects = 0;
    const take = async (object: KubeObject): Promise<void> => {
      const spec = inherited(object, rules);
      const before = spec && this.records.get(companionKey(spec.object));
      if (!spec || before?.object.uid === spec.object.uid) return;
      await this.records.write(before, spec);
      objects++;
    };
    for await (const { items } of listPages(client, resource, options)) {
      for (let at = 0; at < items.length; at += AT_ONCE)
        await Promise.all(items.slice(at, at + AT_ONCE).map(take));
    }
    logger.info({ kind: groupKind(resource), objects }, 'recorded the objects that were generated earlier');
  }
}
