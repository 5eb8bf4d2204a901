import { apiVersionOf, POD, type KindCatalog, type KindRef } from '../../k8s/kinds.js';
import { labelsOf, nameOf, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { controllerOf, hasTemplateOf } from '../../k8s/owners.js';
import { parseSelector, selects } from '../../k8s/selector.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { dig } from '../../util/json.js';
import type { InvolvedObject } from './event-recorder.js';

/** Where the search starts: the owner that a built-in controller gave its pod, or the pod of a Binding. */
export interface Lead {
  readonly kind: KindRef;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
}

/** By the controllers' own test. A CronJob has no selector. */
function isClaimedBy(object: KubeObject, owner: KubeObject): boolean {
  const selector = dig(owner, 'spec', 'selector');
  return selector ? selects(parseSelector(selector), labelsOf(object)) : hasTemplateOf(object, owner);
}

/**
 * The workload that a tenant wrote: the Deployment above a ReplicaSet, or the CronJob above a Job. An owner reference is
 * its writer's text, so it is followed only to an object of that uid, in the same namespace, that claims the other too.
 */
export async function findWorkload(
  lead: Lead,
  client: KubeApi,
  catalog: KindCatalog,
  signal: AbortSignal,
): Promise<InvolvedObject | undefined> {
  const { namespace } = lead;
  const read = async ({ kind, name, uid }: Omit<Lead, 'namespace'>) => {
    const resource = catalog.find({ group: kind.group, kind: kind.kind });
    const object = resource && name ? await client.get(resource, namespace, name, { signal }) : undefined;
    return resource && object && uidOf(object) === uid ? { resource, object } : undefined;
  };
  let found = await read(lead);
  while (found) {
    const ref = controllerOf(found.object);
    const owner = ref && (await read({ ...ref, kind: ref.workload }));
    if (!owner || !isClaimedBy(found.object, owner.object)) break;
    found = owner;
  }
  if (!found || found.resource.kind === POD.kind) return undefined;
  const { resource, object } = found;
  return {
    apiVersion: apiVersionOf(resource),
    kind: resource.kind,
    namespace,
    name: nameOf(object),
    uid: uidOf(object),
  };
}
