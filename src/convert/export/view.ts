import { CONTAINER_ROOTS } from '../../expression/pod-roots.js';
import { objectMetaShape, shapeOf, type Shape } from '../../k8s/builtins.js';
import { groupKind, NAMESPACE, sameKind, type ApiResource, type KindRef } from '../../k8s/kinds.js';
import type { MetadataField } from '../../k8s/metadata-writes.js';
import type { Operation } from '../../k8s/review.js';
import { WHOLE_OBJECT_SUBRESOURCES } from '../../k8s/subresource-bodies.js';
import {
  and,
  raw,
  binary,
  cel,
  conditional,
  dyn,
  FALSE,
  listLiteral,
  literal,
  not,
  or,
  stringLiteral,
  TRUE,
  boolLiteral,
  type CelExpr,
  isIdentifier,
} from '../cel-printer.js';
import {
  ANY,
  alwaysPresent,
  elementOf,
  field,
  fieldAt,
  isA,
  listShape,
  MISSING,
  STRING,
  valueOr,
  type SymbolicValue,
} from './cel/symbolic-value.js';
import { Untranslatable, type VapBuilder } from './vap-builder.js';

/** An operation on a resource or on one of its subresources. */
export interface RequestType {
  readonly resource: ApiResource | '*';
  readonly subresource: string;
  readonly operation: Operation;
  readonly onlyIfChanged?: readonly MetadataField[];
}

/** An object as a rule sees it, in terms of what the API server hands to CEL. */
export interface SymbolicView {
  readonly requestTypes: readonly RequestType[];
  readonly object: SymbolicValue;
  readonly oldObject: SymbolicValue;
  /** What `match.names` is tested against. */
  readonly name: CelExpr;
  /** The kind that an exception must name, if it is not the one that the request is addressed to. */
  readonly kind?: KindRef;
  /** For the object that an UPDATE replaces. */
  readonly isOld?: boolean;
}

/** Common kinds that always have a `spec`, and whose unset fields are left out. Others need tests for null. */
const NULL_FREE_KINDS = [
  'Pod',
  'Service',
  'Namespace',
  'PersistentVolumeClaim',
  'ReplicationController',
  'Ingress.networking.k8s.io',
  'Deployment.apps',
  'ReplicaSet.apps',
  'StatefulSet.apps',
  'DaemonSet.apps',
];

export const isWholeObject = ({ subresource }: RequestType): boolean =>
  WHOLE_OBJECT_SUBRESOURCES.includes(subresource);

/** A custom resource, or the body of a subresource: any field may be there, with any type. */
class OpenFields extends Map<string, Shape> {
  override get(key: string): Shape {
    return super.get(key) ?? ANY;
  }
}

const openShape = (fields: Record<string, Shape>): Shape => ({
  type: 'object',
  name: '',
  fields: new OpenFields(Object.entries(fields)),
});

const OPEN_OBJECT = openShape({ apiVersion: STRING, kind: STRING, metadata: objectMetaShape });
const STRINGS: Shape = { type: 'map', values: STRING };

const REQUEST: SymbolicValue = {
  ...alwaysPresent(
    dyn(raw('request')),
    openShape({
      operation: STRING,
      name: STRING,
      namespace: STRING,
      subResource: STRING,
      kind: STRINGS,
      resource: STRINGS,
      requestKind: STRINGS,
      requestResource: STRINGS,
      userInfo: openShape({ username: STRING, groups: listShape(STRING) }),
    }),
  ),
  required: ['operation', 'userInfo', 'kind', 'resource'],
  isNullFree: true,
};

export const shapesOf = (kind: KindRef): Shape[] => [shapeOf(kind) ?? OPEN_OBJECT];

/** `true` or `false` if `holds` gives that answer for every type of request; otherwise `test`, which asks at admission. */
export function unlessKnown(
  requestTypes: readonly RequestType[],
  holds: (requestType: RequestType) => boolean | undefined,
  test: CelExpr,
): CelExpr {
  const answers = new Set(requestTypes.map(holds));
  return answers.size > 1 || answers.has(undefined) ? test : boolLiteral(answers.has(true));
}

export function isOperation(
  requestTypes: readonly RequestType[],
  ...operations: readonly Operation[]
): CelExpr {
  const operation = raw('request.operation');
  const only = operations.length === 1 ? operations[0] : undefined;
  const test = only
    ? binary(operation, '==', stringLiteral(only))
    : binary(operation, 'in', literal(operations));
  return unlessKnown(requestTypes, (requestType) => operations.includes(requestType.operation), test);
}

export function isAddressedTo(requestTypes: readonly RequestType[], kind: KindRef, plural: string): CelExpr {
  const test = and(
    binary(raw('request.resource.group'), '==', stringLiteral(kind.group)),
    binary(raw('request.resource.resource'), '==', stringLiteral(plural)),
  );
  return unlessKnown(
    requestTypes,
    ({ resource }) => (resource === '*' ? undefined : sameKind(resource, kind)),
    test,
  );
}

export const isAboutNamespace = ({ requestTypes }: Pick<SymbolicView, 'requestTypes'>): CelExpr =>
  isAddressedTo(requestTypes, NAMESPACE, 'namespaces');

/** Whether the request is about something in a namespace, which a Namespace is not. */
export const isNamespaced = (view: Pick<SymbolicView, 'requestTypes'>): CelExpr =>
  unlessKnown(
    view.requestTypes,
    ({ resource }) => (resource === '*' ? undefined : resource.namespaced),
    and(raw('has(request.namespace)'), not(isAboutNamespace(view))),
  );

/** The old object, which only an UPDATE and a DELETE have. */
export function oldValue(requestTypes: readonly RequestType[], value: SymbolicValue): SymbolicValue {
  const present = isOperation(requestTypes, 'UPDATE', 'DELETE');
  return present === FALSE ? MISSING : { ...value, present };
}

/** The request's own object. */
export function requestView(requestTypes: readonly RequestType[], builder: VapBuilder): SymbolicView {
  const isWhole = requestTypes.every(isWholeObject);
  const isNullFree =
    isWhole &&
    requestTypes.every(({ resource }) => resource !== '*' && NULL_FREE_KINDS.includes(groupKind(resource)));
  const shapes = requestTypes.flatMap((requestType) =>
    requestType.resource !== '*' && isWholeObject(requestType)
      ? shapesOf(requestType.resource)
      : [OPEN_OBJECT],
  );
  const valueFor = (expr: CelExpr): SymbolicValue => ({
    ...alwaysPresent(expr, ...new Set(shapes)),
    required: isNullFree ? ['metadata', 'spec'] : isWhole ? ['metadata'] : [],
    isNullFree,
  });
  const judged = conditional(isOperation(requestTypes, 'DELETE'), raw('oldObject'), raw('object'));
  const object = valueFor(isIdentifier(judged) ? judged : builder.define('object', judged));
  const name = valueOr(
    isWhole ? fieldAt(object, 'metadata', 'name') : field(REQUEST, 'name'),
    stringLiteral(''),
  );
  return { requestTypes, object, oldObject: oldValue(requestTypes, valueFor(raw('oldObject'))), name };
}

/** The same request about the object that it replaces. Evaluate it on UPDATE only. */
export const viewBefore = (view: SymbolicView): SymbolicView => ({
  ...view,
  object: { ...view.oldObject, present: TRUE },
  isOld: true,
});

/** A variable may be declared for both the new and the old object, so the old one's name gets a prefix. */
export const variableName = ({ isOld }: SymbolicView, name: string): string =>
  isOld ? `old${name.charAt(0).toUpperCase()}${name.slice(1)}` : name;

/** To a rule, a Namespace's namespace is itself. The API server gives CEL none for it, so `itself` stands in. */
function ofNamespace(
  view: SymbolicView,
  itself: CelExpr,
  around: CelExpr,
  shapes: readonly Shape[],
): SymbolicValue {
  const present = or(isAboutNamespace(view), isNamespaced(view));
  if (present === FALSE) return MISSING;
  return { present, expr: conditional(isAboutNamespace(view), itself, around), shapes };
}

function containersOf(
  root: keyof typeof CONTAINER_ROOTS,
  view: SymbolicView,
  builder: VapBuilder,
): SymbolicValue {
  const lists = CONTAINER_ROOTS[root].map((name) => fieldAt(view.object, 'spec', name));
  const items = lists.map((list) => {
    const isList = isA(list, 'list');
    return isList === list.present
      ? valueOr(list, listLiteral([]))
      : conditional(isList, list.expr, listLiteral([]));
  });
  const joined = items.reduce((sum, list) => binary(sum, '+', list));
  const shapes = lists.flatMap((list) => {
    const { shapes: inside } = elementOf(list, raw(''));
    return inside.length > 0 ? inside.map(listShape) : [listShape(ANY)];
  });
  const expr = builder.define(variableName(view, root), cel`dyn(${joined})`);
  return { ...alwaysPresent(expr, ...shapes), isNullFree: view.object.isNullFree };
}

export function rootOf(name: string, view: SymbolicView, builder: VapBuilder): SymbolicValue {
  switch (name) {
    case 'object':
    case 'oldObject':
      return view[name];
    case 'request':
      return REQUEST;
    case 'namespace': {
      // A value that may be missing must be dyn, so that any other can stand in for it.
      const request = isNamespaced(view) === TRUE ? raw('request') : REQUEST.expr;
      return ofNamespace(view, cel`${view.object.expr}.metadata.name`, cel`${request}.namespace`, [STRING]);
    }
    case 'namespaceObject': {
      const value = ofNamespace(view, view.object.expr, dyn(raw('namespaceObject')), shapesOf(NAMESPACE));
      return { ...value, required: ['metadata'] };
    }
    case 'containers':
    case 'workloadContainers':
      return containersOf(name, view, builder);
    default:
      throw new Untranslatable(`it reads ${name}, which the API server doesn't have`);
  }
}
