// Which of a suite's resources a result is about.
import { withDefaults } from '../../../../engine/static-engine.js';
import { groupKind, kindOf, type KindCatalog } from '../../../../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../../../../k8s/kube-object.js';
import type { FieldPath } from '../../../../util/errors.js';
import { objectAt } from '../../../../util/json.js';
import { suggestion } from '../../../../util/suggest.js';
import { quote } from '../../../../util/text.js';
import { Unconvertible } from '../../conversion.js';
import type { CliResult } from './schema.js';

export interface WantedResource {
  readonly place: FieldPath;
  /** Without one, it stands for every resource. */
  readonly name?: string;
  readonly namespace?: string;
  readonly kind?: string;
}

/** Kyverno puts whatever names no namespace in `default`. Only a kind that is known to have none is spared here. */
export function placedObject(object: KubeObject, catalog: KindCatalog): KubeObject {
  const { group, kind } = kindOf(object);
  const isNamespaced = catalog.find({ group, kind })?.namespaced ?? true;
  const namespace = isNamespaced ? namespaceOf(object) || 'default' : undefined;
  return withDefaults({ ...object, metadata: { ...objectAt(object, 'metadata'), namespace } }, catalog);
}

export const objectIdentity = (object: KubeObject): string =>
  `${groupKind(kindOf(object))} ${[namespaceOf(object), nameOf(object)].filter(Boolean).join('/')}`;

export function wantedBy(result: CliResult, place: FieldPath): WantedResource[] {
  const { kind, resource, resources = [], resourceSpecs = [] } = result;
  const written = (text: string, ...steps: FieldPath): WantedResource => {
    const [name, namespace = result.namespace] = text.split('/').reverse();
    return { place: [...place, ...steps], name, namespace, kind };
  };
  const wanted = [
    ...(resource ? [written(resource, 'resource')] : []),
    ...resources.map((text, at) => written(text, 'resources', at)),
    ...resourceSpecs.map((spec, at) => ({ kind, ...spec, place: [...place, 'resourceSpecs', at] })),
  ];
  return wanted.length > 0 ? wanted : [{ place, kind }];
}

export function resourcesFitting(
  { name, namespace, kind, place }: WantedResource,
  all: readonly KubeObject[],
): KubeObject[] {
  const named = all.filter(
    (one) =>
      (name === undefined || nameOf(one) === name) &&
      (!namespace || (namespaceOf(one) || 'default') === namespace),
  );
  // Kyverno doesn't read `kind`, so suites that pass there may have it wrong.
  const ofKind = named.filter((one) => kindOf(one).kind === kind?.split('/').at(-1));
  if (named.length > 0) return ofKind.length > 0 ? ofKind : named;
  if (name === undefined) throw new Unconvertible('the suite has no resources; list their files', place);
  const where = namespace ? ` in the namespace ${namespace}` : suggestion(name, all.map(nameOf));
  throw new Unconvertible(`the suite has no resource ${quote(name)}${where}`, place);
}
