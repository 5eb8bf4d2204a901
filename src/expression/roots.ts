import { formatTime } from '../k8s/time.js';
import type { FieldPath } from '../util/errors.js';
import { listAt, type Value } from '../util/json.js';
import { CelValue } from './cel/index.js';
import type { Context } from './context.js';
import { CONTAINER_ROOTS } from './pod-roots.js';
import type { Scope, Variable } from './scope.js';

export type Getter = (scope: Scope) => Value;

export const variableGetter =
  (variable: Variable): Getter =>
  (scope) => {
    const value = scope.variable(variable);
    return (value instanceof CelValue ? value.toJson() : value) ?? undefined;
  };

/** How to get the value of a name that a path or a CEL expression starts with. */
export function rootGetter(name: string, context: Context): Getter | undefined {
  const slot = context.slotOf(name);
  if (slot !== undefined) return (scope) => scope.bound[slot];
  const { params } = context;
  switch (name) {
    case 'object':
      return (scope) => scope.subject.object;
    case 'oldObject':
      return (scope) => scope.subject.oldObject;
    case 'request':
      return (scope) => scope.subject.request;
    case 'namespace':
      return (scope) => scope.subject.namespace || undefined;
    case 'namespaceObject':
      return (scope) => scope.subject.namespaceObject;
    case 'params':
      return () => params;
    case 'containers':
    case 'workloadContainers':
      return (scope) => scope.subject.containers(name);
    case 'podResources':
    case 'images':
      return (scope) => scope.subject.computed(name);
    case 'now':
      return ({ subject: { env } }) => (env.now === undefined ? undefined : formatTime(env.now));
    case 'node':
      return context.getNode;
    default:
      return undefined;
  }
}

function placeOfContainer(scope: Scope, [position, ...rest]: FieldPath): FieldPath {
  if (typeof position !== 'number') return ['spec', 'containers'];
  let index = position;
  for (const list of CONTAINER_ROOTS.containers) {
    const { length } = listAt(scope.subject.object, 'spec', list);
    if (index < length) return ['spec', list, index, ...rest];
    index -= length;
  }
  return ['spec', 'containers', position, ...rest];
}

/** Turns a place below a root into a place in `object`, where it is one. */
export function rootPlacer(
  name: string,
  context: Context,
): (scope: Scope, below: FieldPath) => FieldPath | undefined {
  const slot = context.slotOf(name);
  if (slot !== undefined) return (scope, below) => scope.boundPlaces[slot]?.concat(below);
  if (name === 'object') return (_, below) => below;
  if (name === 'images')
    return (scope, [position]) => placeOfContainer(scope, position === undefined ? [] : [position, 'image']);
  return name === 'containers' || name === 'workloadContainers' ? placeOfContainer : () => undefined;
}
