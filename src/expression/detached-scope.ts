import type { ClusterView } from '../inventory/cluster-view.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { EvaluationError } from '../util/errors.js';
import { Scope, Subject, type EvalEnv } from './scope.js';

function unreachable(): never {
  throw new Error('an expression that was compiled to read no cluster state tried to');
}

const NO_CLUSTER: ClusterView = {
  canFetch: false,
  index: unreachable,
  stored: unreachable,
  find: unreachable,
  namespace: unreachable,
  fetch: unreachable,
  authorize: unreachable,
  position: unreachable,
  now: unreachable,
};
const DETACHED: EvalEnv = { view: NO_CLUSTER };

/** For what feeds an index: it sees an object, its Namespace and its Node, and nothing else. */
export const detachedScope = (object: KubeObject, namespaceObject?: KubeObject, node?: KubeObject): Scope =>
  new Scope(new Subject({ object, namespaceObject, node: node ?? null }, DETACHED));

/** For what reads only `params`. */
export const constantScope = (): Scope => detachedScope({});

/** For an index, an object that can't be evaluated counts for nothing. Admission and audit report the error. */
export function forIndex<Result>(read: (scope: Scope) => Result) {
  return (object: KubeObject, namespace: KubeObject | undefined, node?: KubeObject): Result | undefined => {
    try {
      return read(detachedScope(object, namespace, node));
    } catch (error) {
      if (error instanceof EvaluationError) return undefined;
      throw error;
    }
  };
}
