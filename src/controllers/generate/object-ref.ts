import { z } from 'zod';
import { groupKind, kindOf, type ApiResource, type KindCatalog } from '../../k8s/kinds.js';
import { objectKey, refOf, uidOf, type KubeObject } from '../../k8s/kube-object.js';

export const objectRefSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
});

/** One incarnation of an object. The uid is empty if it has none yet, or it isn't known. */
export type ObjectRef = z.infer<typeof objectRefSchema>;

export const objectRefOf = (object: KubeObject): ObjectRef => ({
  namespace: '',
  ...refOf(object),
  uid: uidOf(object),
});

/** `Secret shop/pull`: a name in the cluster, whichever object has it. Logs and status show it as it is. */
export const companionKey = (ref: ObjectRef): string =>
  `${groupKind(kindOf(ref))} ${objectKey(ref.namespace, ref.name)}`;

/** A record can outlive the API version that it names. */
export function resourceOf(catalog: KindCatalog, ref: ObjectRef): ApiResource | undefined {
  const { group, kind, version } = kindOf(ref);
  return catalog.find({ group, kind, version }) ?? catalog.find({ group, kind });
}
