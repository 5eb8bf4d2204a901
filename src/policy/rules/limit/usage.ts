import { forIndex } from '../../../expression/detached-scope.js';
import type { RecordedRead } from '../../../expression/reads.js';
import { Scope, Subject } from '../../../expression/scope.js';
import type { ClusterView } from '../../../inventory/cluster-view.js';
import { NamespaceGroups } from '../../../inventory/indexes/namespace-groups.js';
import type { Totals } from '../../../inventory/indexes/totals.js';
import { SECRET, sameKind } from '../../../k8s/kinds.js';
import { nameOf, type KubeObject } from '../../../k8s/kube-object.js';
import { formatQuantity } from '../../../k8s/quantity.js';
import type { Counter } from '../../../ledger/checks.js';
import { EvaluationError, UnavailableError } from '../../../util/errors.js';
import type { GroupTotals, ReserveCapability } from '../../capabilities.js';
import { groupLabel } from '../groups.js';
import type { CompiledLimit } from './compiled.js';
import type { CompiledMaximum, Maximum } from './maximum.js';
import type { LimitSpec } from './schema.js';

/** A limit's totals as they are read away from any request. */
export class LimitTotals {
  constructor(
    private readonly counter: Counter<Totals>,
    private readonly maximum: CompiledMaximum,
  ) {}

  *groups(view: ClusterView): Iterable<string> {
    const indexes = this.indexesIn(view);
    for (const [position, { groups }] of indexes.entries()) {
      for (const group of groups.keys())
        if (indexes.findIndex((index) => index.groups.has(group)) === position) yield group;
    }
  }

  /** The maximum is read from `scope`, or else from one of the group's members. */
  of(view: ClusterView, group: string, scope?: Scope): GroupTotals {
    const totals = this.indexesIn(view).flatMap(({ groups }) => groups.get(group) ?? []);
    const maximum = (): Maximum | undefined => {
      try {
        const object = totals[0]?.sample ?? {};
        return this.maximum.of(scope ?? new Scope(new Subject({ object }, { view, now: view.now() })));
      } catch (error) {
        if (error instanceof EvaluationError || error instanceof UnavailableError) return undefined;
        throw error;
      }
    };
    return {
      group: groupLabel(group),
      total: totals.reduce((all, { total }) => all + total, 0n),
      max: () => maximum()?.amount,
      format: (amount) => (maximum()?.format ?? formatQuantity)(amount),
    };
  }

  private indexesIn(view: ClusterView): Totals[] {
    return Array.from(this.counter.plans.values(), (plan) => view.index(plan));
  }
}

/** Whether these say the same of every object in a namespace. */
const readOnlyNamespace = (reads: readonly RecordedRead[]): boolean =>
  reads.every(
    ({ root, steps }) =>
      root !== 'node' && (root !== 'object' || (steps[0] === 'metadata' && steps[1] === 'namespace')),
  );

/** A tenant can label an object into any group, so only the author can have those shown that an object decides. */
export function compileUsageIn(
  spec: LimitSpec,
  { counting, shares, maximum, definition }: CompiledLimit,
  totals: LimitTotals,
): ReserveCapability['usageIn'] {
  if (counting.kinds.some((kind) => sameKind(kind, SECRET))) {
    if (spec.showUsage)
      counting.context
        .at('showUsage')
        .error("a limit on Secrets is never shown, since the view role can't read them; remove this");
    return undefined;
  }
  const keyReads = counting.per.flatMap(({ reads }) => reads);
  const isByNamespace =
    readOnlyNamespace(keyReads) && keyReads.some(({ root }) => root !== 'params' && root !== 'variables');
  if (!(spec.showUsage ?? isByNamespace)) return undefined;
  const memberships = readOnlyNamespace(keyReads)
    ? undefined
    : counting.index(
        { groupsOf: definition },
        (kind, meter) =>
          new NamespaceGroups(
            forIndex((scope) => shares.of(scope, kind)?.group),
            meter,
          ),
        { isForRequests: true },
      );
  const isSameForAll = readOnlyNamespace(maximum.reads);
  return function* (view: ClusterView, namespaceObject: KubeObject) {
    const namespace = nameOf(namespaceObject);
    const object = { metadata: { namespace } };
    const scope = new Scope(new Subject({ object, namespaceObject }, { view, now: view.now() }));
    const groups = memberships
      ? [...memberships.plans.values()].map((plan) => view.index(plan).in(namespace))
      : [[counting.groupOf(scope)]];
    const seen = new Set<string>();
    for (const ofKind of groups) {
      for (const group of ofKind) {
        if (group !== undefined && seen.size < seen.add(group).size)
          yield totals.of(view, group, isSameForAll ? scope : undefined);
      }
    }
  };
}
