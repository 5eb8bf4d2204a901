import type { PathSyntax, Step } from '../../../expression/path-syntax.js';
import { COMPUTED_ROOTS, CONTAINER_ROOTS } from '../../../expression/pod-roots.js';
import { ANY_OBJECT, shapeFor, shapeOf, type Shape } from '../../../k8s/builtins.js';
import { EACH } from '../../../k8s/field-set.js';
import { NAMESPACE, NODE, POD, type KindRef } from '../../../k8s/kinds.js';
import { OPERATIONS } from '../../../k8s/review.js';
import type { KindBindings } from '../../kind-bindings.js';
import { customShape } from './custom-shapes.js';
import { eitherOf, typedBelow, UNTYPED, type Field, type Typed } from './fields.js';
import { POD_RESOURCES } from './resources.js';

/** What each name in scope is. A variable is there as `variables.name`. */
export type NameTypes = (name: string) => Typed | undefined;

export const withNameType =
  (outer: NameTypes, bound: string | undefined, typed: Typed): NameTypes =>
  (name) =>
    name === bound ? typed : outer(name);

const TEXT = shapeFor('string');
const objectOf = (fields: Record<string, Shape>, name = ''): Shape => ({
  type: 'object',
  name,
  fields: new Map(Object.entries(fields)),
});
const KIND = objectOf({ group: TEXT, version: TEXT, kind: TEXT });
const RESOURCE = objectOf({ group: TEXT, version: TEXT, resource: TEXT });

/** No API serves an AdmissionRequest, so the table of built-in kinds lacks it. */
const REQUEST = objectOf({
  uid: TEXT,
  kind: KIND,
  resource: RESOURCE,
  subResource: TEXT,
  requestKind: KIND,
  requestResource: RESOURCE,
  requestSubResource: TEXT,
  name: TEXT,
  namespace: TEXT,
  operation: { type: 'scalar', scalar: 'string', allowed: OPERATIONS },
  userInfo: shapeFor('authentication.v1.UserInfo'),
  object: shapeFor('any'),
  oldObject: shapeFor('any'),
  dryRun: shapeFor('boolean'),
  options: shapeFor('any'),
});

const AMOUNTS = shapeFor('{}quantity');

const rootOf = (of: string, shape: Shape): Typed => ({ fields: [{ of, shape, steps: [] }] });

export const fieldOfKind = (kind: KindRef, bindings: KindBindings): Field => ({
  of: kind.kind,
  kind,
  shape: shapeOf(kind) ?? customShape(bindings.schemaOf(kind)) ?? ANY_OBJECT,
  steps: [],
});

/** The roots of a path, where `object` is one of these. */
export function rootTypes(object: Typed, bindings: KindBindings): NameTypes {
  const ofKind = (kind: KindRef): Typed => ({ fields: [fieldOfKind(kind, bindings)] });
  const podSpec = typedBelow(ofKind(POD), 'spec');
  const namespaceObject = ofKind(NAMESPACE);
  const roots = new Map<string, Typed>([
    ['object', object],
    ['oldObject', object],
    ['request', rootOf('request', REQUEST)],
    ['namespace', typedBelow(typedBelow(namespaceObject, 'metadata'), 'name')],
    ['namespaceObject', namespaceObject],
    ['node', ofKind(NODE)],
    ['now', rootOf('now', shapeFor('date-time'))],
    ['images', rootOf('images', COMPUTED_ROOTS.images.shape)],
    [POD_RESOURCES, rootOf(POD_RESOURCES, objectOf({ requests: AMOUNTS, limits: AMOUNTS }, POD_RESOURCES))],
    ...Object.entries(CONTAINER_ROOTS).map(([root, lists]): [string, Typed] => [
      root,
      { fields: lists.flatMap((list) => typedBelow(podSpec, list).fields) },
    ]),
  ]);
  return (name) => roots.get(name);
}

export function typedAfter(typed: Typed, step: Step): Typed {
  if (step.type === 'keys' || step.type === 'descend') return UNTYPED;
  return typedBelow(typed, step.type === 'key' ? step.key : EACH);
}

/** Where a path starts, and its steps from there. */
export function startOfPath({ root, steps }: PathSyntax, names: NameTypes): [Typed, readonly Step[]] {
  const [first, ...rest] = steps;
  return root === 'variables' && first?.type === 'key'
    ? [names(`variables.${first.key}`) ?? UNTYPED, rest]
    : [names(root) ?? UNTYPED, steps];
}

export function typeOfPath(path: PathSyntax, names: NameTypes): Typed {
  const [start, steps] = startOfPath(path, names);
  const typed = steps.reduce(typedAfter, start);
  const { fallback } = path;
  if (!fallback) return typed;
  return eitherOf(
    typed,
    'path' in fallback ? typeOfPath(fallback.path, names) : { fields: [], fallbacks: [fallback.literal] },
  );
}
