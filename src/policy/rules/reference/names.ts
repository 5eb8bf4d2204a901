import type { Context } from '../../../expression/context.js';
import { compilePath, type Path } from '../../../expression/path.js';
import type { Scope } from '../../../expression/scope.js';
import { groupKind, POD, sameKind, type KindRef } from '../../../k8s/kinds.js';
import { findNames, KEPT_BY_KUBERNETES, POD_REFERENCES, type Named } from '../../../k8s/pods/references.js';
import { workloadOf } from '../../../k8s/workloads.js';

/** The names that an object of one of the rule's kinds has. One may come more than once. */
type ReferencedNames = (scope: Scope, kind: KindRef) => Named[];

interface Names {
  readonly of: ReferencedNames;
  /** As written under `names`. */
  readonly paths: readonly Path[];
}

function podSpecAt(kind: KindRef): string[] | undefined {
  const pod = sameKind(kind, POD) ? [] : workloadOf(kind)?.templateAt;
  return pod && [...pod, 'spec'];
}

function compileDefaultNames(to: KindRef, kinds: readonly KindRef[], context: Context): ReferencedNames {
  const inSpec = POD_REFERENCES.get(groupKind(to)) ?? [];
  const other = kinds.find((kind) => inSpec.length === 0 || !podSpecAt(kind));
  if (other)
    context.error(`it is not known where a ${other.kind} names a ${to.kind}; list those paths under "names"`);
  const byKind = new Map(
    kinds.map((kind) => [groupKind(kind), inSpec.map((steps) => [...(podSpecAt(kind) ?? []), ...steps])]),
  );
  for (const steps of [...byKind.values()].flat()) {
    for (const read of [steps, ...(steps.at(-2) === 'spec' ? [] : [[...steps.slice(0, -1), 'optional']])])
      context.record({ root: 'object', steps: read }, { isImplied: true });
  }
  const leftOut = KEPT_BY_KUBERNETES.get(groupKind(to));
  return (scope, kind) => {
    const found: Named[] = [];
    for (const steps of byKind.get(groupKind(kind)) ?? []) findNames(scope.subject.object, steps, found);
    scope.spend(found.length);
    return found.filter(({ name }) => name !== leftOut);
  };
}

export function compileNames(
  sources: readonly string[] | undefined,
  to: KindRef,
  kinds: readonly KindRef[],
  context: Context,
): Names {
  if (!sources) return { of: compileDefaultNames(to, kinds, context), paths: [] };
  const paths = sources.map((source, index) => compilePath(source, context.at('names', index)));
  const of: ReferencedNames = (scope) =>
    paths
      .flatMap((path) => path.locate(scope))
      .flatMap(({ value, place }) =>
        typeof value === 'string' && value !== '' ? [{ name: value, place }] : [],
      );
  return { of, paths };
}
