import type { Create, Foresight } from '../../engine/counting/counters.js';
import type { ServerRefusal } from '../../engine/verdict.js';
import { whyOverQuota } from '../../k8s/api-server/resource-quota.js';
import { nameOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import type { AdmissionRequest } from '../../k8s/review.js';
import { RESOURCE_QUOTAS } from '../../kube/resources.js';
import { ObjectCache } from '../../kube/watch/object-cache.js';
import { listAt, objectAt, textAt } from '../../util/json.js';
import type { Installation } from '../installation.js';

const MAX_QUOTAS_IN_NAMESPACE = 16;
/** Longer than a request lasts, with room for two clocks to differ. */
const SETTLED_MS = 2 * 60_000;

const resourceName = ({ resource }: AdmissionRequest): string =>
  [resource?.plural, resource?.group].filter(Boolean).join('.');

const isApply = (object: KubeObject): boolean =>
  listAt(object, 'metadata', 'managedFields').some((entry) => textAt(entry, 'operation') === 'Apply');

/**
 * The API server checks quotas and names after the webhooks. A create that it then refuses keeps its hold for 35 s,
 * and a controller's retries would fill a group with them. So what is certain to be refused is refused here, in the
 * API server's words. The watches only say when to look: a live read decides, and if that fails the create goes on.
 */
export class CertainRefusals implements Foresight {
  private readonly quotas = new Map<string, Map<string, KubeObject>>();
  private readonly cache: ObjectCache;

  constructor(private readonly installation: Installation) {
    this.cache = new ObjectCache({
      ...installation,
      namespace: '',
      resource: RESOURCE_QUOTAS,
      maxPerNamespace: MAX_QUOTAS_IN_NAMESPACE,
      keep: (quota) => ({
        metadata: {
          namespace: namespaceOf(quota),
          name: nameOf(quota),
          resourceVersion: textAt(quota, 'metadata', 'resourceVersion'),
        },
        spec: { ...objectAt(quota, 'spec'), hard: undefined },
        status: objectAt(quota, 'status'),
      }),
      onChange: ({ before, after } = {}) => {
        const namespace = namespaceOf(after ?? before);
        const quotas = this.quotas.get(namespace) ?? new Map<string, KubeObject>();
        if (after) quotas.set(nameOf(after), after);
        else quotas.delete(nameOf(before));
        if (quotas.size > 0) this.quotas.set(namespace, quotas);
        else this.quotas.delete(namespace);
      },
    });
  }

  /** To be called when a rule counts under `Deny`. Later calls do nothing. */
  start(): void {
    this.cache.start();
  }

  stop(): void {
    this.cache.stop();
  }

  suspect(create: Create): (() => Promise<ServerRefusal | undefined>) | undefined {
    const { request, isNameInIndex } = create;
    const quotas = this.quotas.get(request.namespace)?.values() ?? [];
    const full = [...quotas].find((quota) => whyOverQuota(quota, resourceName(request), request.object));
    if (!request.resource || (!full && !isNameInIndex)) return undefined;
    return async () =>
      (full && (await this.overQuota(create, nameOf(full)))) ??
      (isNameInIndex ? this.nameTaken(create) : undefined);
  }

  private async overQuota({ request, read }: Create, name: string): Promise<ServerRefusal | undefined> {
    const [quota] = await read({ kind: RESOURCE_QUOTAS, namespace: request.namespace, name });
    const why = quota && whyOverQuota(quota, resourceName(request), request.object);
    if (why === undefined) return undefined;
    const message = `${resourceName(request)} "${nameOf(request.object)}" is forbidden: ${why}`;
    return { code: 403, reason: 'Forbidden', message };
  }

  private async nameTaken({ request, read }: Create): Promise<ServerRefusal | undefined> {
    const { kind, namespace, object } = request;
    const [existing] = await read({ kind, namespace, name: nameOf(object) });
    if (!existing) return undefined;
    const age =
      this.installation.clock.now() - Date.parse(textAt(existing, 'metadata', 'creationTimestamp') ?? '');
    // A server-side apply that has lost a race with another create goes on as an update.
    if (isApply(object) && !(age > SETTLED_MS)) return undefined;
    return {
      code: 409,
      reason: 'AlreadyExists',
      message: `${resourceName(request)} "${nameOf(object)}" already exists`,
    };
  }
}
