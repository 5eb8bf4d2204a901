import { EvaluationError, InputError } from '../../util/errors.js';
import { dig, listAt, own, textAt, type Json } from '../../util/json.js';
import { CRD, isCrd } from '../custom-kinds.js';
import { groupKind, kindName, kindOf, POD, sameKind, type KindRef } from '../kinds.js';
import { keyOf, nameOf, namespaceOf, uidOf, type KubeObject } from '../kube-object.js';
import { workloadOf } from '../workloads.js';
import { decoded } from './decode.js';
import { carryExact } from './exact-integers.js';
import { afterPlugins } from './plugins/index.js';
import {
  INGRESS_CLASS,
  LIMIT_RANGE,
  PRIORITY_CLASS,
  RUNTIME_CLASS,
  SERVICE_ACCOUNT,
  STORAGE_CLASS,
  type Listers,
} from './plugins/plugin.js';
import { withSchemaDefaults } from './schema-defaults.js';

const OF_PODS = [LIMIT_RANGE, SERVICE_ACCOUNT, PRIORITY_CLASS, RUNTIME_CLASS];

/** The kinds whose objects decide what the API server fills into others. */
export const KINDS_WITH_DEFAULTS: readonly KindRef[] = [CRD, ...OF_PODS, STORAGE_CLASS, INGRESS_CLASS];

/** Those of them that bear on one built-in kind, or on the pods that it makes. */
export function kindsWithDefaultsFor(kind: KindRef): readonly KindRef[] {
  if (sameKind(kind, POD) || workloadOf(kind)) return OF_PODS;
  if (groupKind(kind) === 'PersistentVolumeClaim') return [STORAGE_CLASS];
  return groupKind(kind) === 'Ingress.networking.k8s.io' ? [INGRESS_CLASS] : [];
}

const listKey = (kind: KindRef, namespace: string): string => `${groupKind(kind)} ${namespace}`;

/** Does to a manifest what an API server would, if it had the objects that this has been given. */
export class ServerDefaults implements Listers {
  private readonly lists = new Map<string, Map<string, KubeObject>>();
  /** By `kindName`. */
  private readonly schemas = new Map<string, Json | undefined>();

  /** Any object may be offered. It must have its namespace. */
  add(object: KubeObject): void {
    const kind = kindOf(object);
    if (isCrd(object)) this.addSchemas(object);
    else if (KINDS_WITH_DEFAULTS.some((other) => sameKind(other, kind))) {
      const key = listKey(kind, namespaceOf(object));
      this.lists.set(
        key,
        (this.lists.get(key) ?? new Map<string, KubeObject>()).set(nameOf(object), decoded(object)),
      );
    }
  }

  remove(object: KubeObject): void {
    this.lists.get(listKey(kindOf(object), namespaceOf(object)))?.delete(nameOf(object));
  }

  get(kind: KindRef, namespace: string, name: string): KubeObject | undefined {
    return this.lists.get(listKey(kind, namespace))?.get(name);
  }

  list(kind: KindRef, namespace: string): KubeObject[] {
    const objects = [...(this.lists.get(listKey(kind, namespace))?.values() ?? [])];
    return objects.sort((left, right) => (nameOf(left) < nameOf(right) ? -1 : 1));
  }

  /** An object as a mutating webhook receives it. One with a uid has been through an API server already. */
  received(object: KubeObject): KubeObject {
    if (uidOf(object)) return object;
    const schema = this.schemas.get(kindName(kindOf(object)));
    try {
      const received = afterPlugins(withSchemaDefaults(decoded(object), schema) as KubeObject, this);
      carryExact(object, received);
      return received;
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw error;
      throw new InputError(`${keyOf(object)}: ${error.message}; judge it with --no-server-defaults`);
    }
  }

  /** The object of an UPDATE, which is decoded again but gets nothing from the plugins. */
  updated(object: KubeObject): KubeObject {
    return withSchemaDefaults(decoded(object), this.schemas.get(kindName(kindOf(object)))) as KubeObject;
  }

  private addSchemas(crd: KubeObject): void {
    const spec = own(crd, 'spec');
    const kind = { group: textAt(spec, 'group') ?? '', kind: textAt(spec, 'names', 'kind') ?? '' };
    for (const entry of listAt(spec, 'versions'))
      this.schemas.set(
        kindName({ ...kind, version: textAt(entry, 'name') }),
        dig(entry, 'schema', 'openAPIV3Schema'),
      );
  }
}
