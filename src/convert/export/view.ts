import { CONTAINER_ROOTS } from '../../expression/scope.js';
import { objectMetaShape, shapeOf, type Shape } from '../../k8s/builtins.js';
import { groupKind, NAMESPACE, sameKind, type ApiResource, type KindRef } from '../../k8s/kinds.js';
import type { Operation } from '../../k8s/review.js';
import {
  and,
  atom,
  binary,
  cel,
  choose,
  dyn,
  FALSE,
  listOf,
  literal,
  not,
  or,
  quoted,
  TRUE,
  truth,
  type Code,
} from './cel/code.js';
import {
  ANY,
  certain,
  childOf,
  field,
  fieldAt,
  isA,
  listShape,
  MISSING,
  STRING,
  valueOr,
  type Term,
} from './cel/term.js';
import { Untranslatable, type VapBuilder } from './vap-builder.js';

/** One sort of request that a policy is asked about. */
export interface Target {
  readonly resource: ApiResource | '*';
  readonly subresource: string;
  readonly operation: Operation;
}

/** An object as a rule sees it, in terms of what the API server hands to CEL. */
export interface View {
  readonly targets: readonly Target[];
  readonly object: Term;
  readonly oldObject: Term;
  /** What `match.names` is tested against. */
  readonly name: Code;
  /** The kind that an exception must name, if it is not the one that the request is addressed to. */
  readonly kind?: KindRef;
  /** For the object that an UPDATE replaces. */
  readonly isOld?: boolean;
}

const WHOLE_OBJECT_SUBRESOURCES = ['', 'status', 'ephemeralcontainers', 'resize'];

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

export const isWholeObject = ({ subresource }: Target): boolean =>
  WHOLE_OBJECT_SUBRESOURCES.includes(subresource);

/** A custom resource, or the body of a subresource: any field may be there, with any type. */
class OpenFields extends Map<string, Shape> {
  override get(key: string): Shape {
    return super.get(key) ?? ANY;
  }
}

const openShape = (fields: Record<string, Shape>): Shape => ({
  type: 'object',
  fields: new OpenFields(Object.entries(fields)),
});

const OPEN_OBJECT = openShape({ apiVersion: STRING, kind: STRING, metadata: objectMetaShape });
const STRINGS: Shape = { type: 'map', values: STRING };

const REQUEST: Term = {
  ...certain(
    dyn(atom('request')),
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

/** `test`, unless it is known to hold of every target, or of none. */
export function amongTargets(
  targets: readonly Target[],
  holds: (target: Target) => boolean | undefined,
  test: Code,
): Code {
  const answers = new Set(targets.map(holds));
  return answers.size > 1 || answers.has(undefined) ? test : truth(answers.has(true));
}

export function isOperation(targets: readonly Target[], ...operations: readonly Operation[]): Code {
  const operation = atom('request.operation');
  const only = operations.length === 1 ? operations[0] : undefined;
  const test = only ? binary(operation, '==', quoted(only)) : binary(operation, 'in', literal(operations));
  return amongTargets(targets, (target) => operations.includes(target.operation), test);
}

export function isAddressedTo(targets: readonly Target[], kind: KindRef, plural: string): Code {
  const test = and(
    binary(atom('request.resource.group'), '==', quoted(kind.group)),
    binary(atom('request.resource.resource'), '==', quoted(plural)),
  );
  return amongTargets(
    targets,
    ({ resource }) => (resource === '*' ? undefined : sameKind(resource, kind)),
    test,
  );
}

export const isNamespace = ({ targets }: Pick<View, 'targets'>): Code =>
  isAddressedTo(targets, NAMESPACE, 'namespaces');

/** Whether the request is about something in a namespace, which a Namespace is not. */
export const isNamespaced = (view: Pick<View, 'targets'>): Code =>
  amongTargets(
    view.targets,
    ({ resource }) => (resource === '*' ? undefined : resource.namespaced),
    and(atom('has(request.namespace)'), not(isNamespace(view))),
  );

/** The old object, which only an UPDATE and a DELETE have. */
export function oldTerm(targets: readonly Target[], term: Term): Term {
  const present = isOperation(targets, 'UPDATE', 'DELETE');
  return present === FALSE ? MISSING : { ...term, present };
}

/** The request's own object. */
export function directView(targets: readonly Target[], builder: VapBuilder): View {
  const isWhole = targets.every(isWholeObject);
  const isNullFree =
    isWhole &&
    targets.every(({ resource }) => resource !== '*' && NULL_FREE_KINDS.includes(groupKind(resource)));
  const shapes = targets.flatMap((target) =>
    target.resource !== '*' && isWholeObject(target) ? shapesOf(target.resource) : [OPEN_OBJECT],
  );
  const termOf = (code: Code): Term => ({
    ...certain(code, ...new Set(shapes)),
    required: isNullFree ? ['metadata', 'spec'] : isWhole ? ['metadata'] : [],
    isNullFree,
  });
  const judged = choose(isOperation(targets, 'DELETE'), atom('oldObject'), atom('object'));
  const object = termOf(/^\w+$/.test(judged.text) ? judged : builder.define('object', judged));
  const name = valueOr(isWhole ? fieldAt(object, 'metadata', 'name') : field(REQUEST, 'name'), quoted(''));
  return { targets, object, oldObject: oldTerm(targets, termOf(atom('oldObject'))), name };
}

/** The same request about the object that it replaces. Evaluate it on UPDATE only. */
export const viewBefore = (view: View): View => ({
  ...view,
  object: { ...view.oldObject, present: TRUE },
  isOld: true,
});

/** Tells a variable about the old object from its twin. */
export const variableName = ({ isOld }: View, name: string): string =>
  isOld ? `old${name.charAt(0).toUpperCase()}${name.slice(1)}` : name;

/** A Namespace is in itself, though the API server doesn't tell CEL so. */
function ofNamespace(view: View, itself: Code, around: Code, shapes: readonly Shape[]): Term {
  const present = or(isNamespace(view), isNamespaced(view));
  if (present === FALSE) return MISSING;
  return { present, code: choose(isNamespace(view), itself, around), shapes };
}

function containersOf(root: keyof typeof CONTAINER_ROOTS, view: View, builder: VapBuilder): Term {
  const lists = CONTAINER_ROOTS[root].map((name) => fieldAt(view.object, 'spec', name));
  const items = lists.map((list) => {
    const isList = isA(list, 'list');
    return isList === list.present ? valueOr(list, listOf([])) : choose(isList, list.code, listOf([]));
  });
  const joined = items.reduce((sum, list) => binary(sum, '+', list));
  const shapes = lists.flatMap((list) => {
    const { shapes: inside } = childOf(list, atom(''));
    return inside.length > 0 ? inside.map(listShape) : [listShape(ANY)];
  });
  const code = builder.define(variableName(view, root), cel`dyn(${joined})`);
  return { ...certain(code, ...shapes), isNullFree: view.object.isNullFree };
}

export function rootOf(name: string, view: View, builder: VapBuilder): Term {
  switch (name) {
    case 'object':
    case 'oldObject':
      return view[name];
    case 'request':
      return REQUEST;
    case 'namespace': {
      // A value that may be missing must be dyn, so that any other can stand in for it.
      const request = isNamespaced(view) === TRUE ? atom('request') : REQUEST.code;
      return ofNamespace(view, cel`${view.object.code}.metadata.name`, cel`${request}.namespace`, [STRING]);
    }
    case 'namespaceObject': {
      const term = ofNamespace(view, view.object.code, dyn(atom('namespaceObject')), shapesOf(NAMESPACE));
      return { ...term, required: ['metadata'] };
    }
    case 'containers':
    case 'workloadContainers':
      return containersOf(name, view, builder);
    default:
      throw new Untranslatable(`it reads ${name}, which the API server doesn't have`);
  }
}
