import { BYTES } from '../expression/compile-cost.js';
import type { Context } from '../expression/context.js';
import { fieldsOf, readsAny, type RecordedRead } from '../expression/reads.js';
import type { Scope } from '../expression/scope.js';
import { NAMESPACES, type WatchRequirement } from '../inventory/cluster-view.js';
import { fieldsAt, unionOfAll } from '../k8s/field-set.js';
import { groupKind, kindName, sameKind, type KindCatalog, type KindRef } from '../k8s/kinds.js';
import { parseSelector } from '../k8s/selector.js';
import { formatTime } from '../k8s/time.js';
import { WORKLOADS } from '../k8s/workloads.js';
import { EvaluationError } from '../util/errors.js';
import { isList, type Value } from '../util/json.js';
import type { RequestAttributes } from './capabilities.js';
import { compileDocument, type Measures } from './compile.js';
import type { KindBindings } from './kind-bindings.js';
import { kindNamesIn, kindsNamedBy } from './match/filter-schema.js';
import { describeMismatch, resolveKinds } from './match/filter.js';
import { bytesOfMatch, compileMatch } from './match/match.js';
import { partName } from './match/mismatches.js';
import type { Compiled, Rule } from './policy.js';
import { exceptionSchema, type ExceptionSpec } from './schema.js';
import { exceptionWarnings } from './warnings/index.js';

export interface Exception extends Measures {
  readonly name: string;
  readonly spec: ExceptionSpec;
  /** Milliseconds since 1970; Infinity if it never expires. */
  readonly expiresAt: number;
  readonly reads: readonly RecordedRead[];
  readonly requirements: readonly WatchRequirement[];
  /** The workloads that it may cover, and those that they make pods through. Empty if it has no need of them. */
  readonly workloads: readonly WatchRequirement[];
  /** None unless it names them: an audit would have to list every kind of workload, and be allowed to. */
  readonly auditedWorkloads: readonly WatchRequirement[];
  names(rule: Rule): boolean;
  /** False if the namespace's name alone shows that it covers nothing there. */
  reaches(namespace: string): boolean;
  covers(scope: Scope, attributes: RequestAttributes): boolean;
  /** Undefined if it covers the object. */
  whyNotCovering(scope: Scope, attributes: RequestAttributes): string | undefined;
}

/** An exception is never wider than it looks, so a filter that filters nothing is refused. */
function refuseEmptyFilters(match: ExceptionSpec['match'], context: Context): void {
  match.any?.forEach((alternative, index) => refuseEmptyFilters(alternative, context.at('any', index)));
  const fields = Object.entries(match) as [keyof typeof match, Value][];
  if (fields.every(([field, value]) => field === 'scope' && value === '*')) {
    context.error(
      'an empty match would except everything; name the namespaces, kinds or objects that are meant',
    );
  }
  for (const [field, value] of fields) {
    const isEmpty = field.endsWith('Selector')
      ? parseSelector(value).length === 0
      : isList(value) && value.length === 0;
    if (isEmpty)
      context.at(field).error('is empty, and so would not narrow the exception; fill it in or remove it');
  }
}

const MOST_NAMESPACES_LISTED = 8;

/** One that goes by namespaces or requesters alone covers a pod just as it covers the pod's workload. */
function workloadsOf(
  { match }: ExceptionSpec,
  kinds: readonly KindRef[] | undefined,
  reads: readonly RecordedRead[],
): WatchRequirement[] {
  const mayCover = (workload: KindRef): boolean =>
    kinds
      ? kinds.some((kind) => sameKind(kind, workload))
      : match.any !== undefined || readsAny(reads, 'object');
  const covered = WORKLOADS.filter(mayCover);
  const needed = WORKLOADS.filter((workload) =>
    covered.some((one) => one === workload || one.through === workload.kind),
  );
  const { namespaces = [] } = match;
  const areNamed =
    namespaces.length > 0 &&
    namespaces.length <= MOST_NAMESPACES_LISTED &&
    !namespaces.some((glob) => /[*?]/.test(glob));
  return needed.flatMap(({ group, kind, templateAt }) => {
    const places = [templateAt, ['metadata', 'uid'], ['metadata', 'ownerReferences']];
    const fields = unionOfAll([fieldsOf(reads, 'object'), ...places.map((steps) => fieldsAt(steps))]);
    return (areNamed ? namespaces : ['']).map((namespace) => ({
      source: { kind: { group, kind }, namespace },
      fields,
      live: true,
    }));
  });
}

function compileSpec(
  spec: ExceptionSpec,
  bindings: KindBindings,
  atSpec: Context,
): Omit<Exception, 'name' | keyof Measures> {
  const { operations, subresources, namespaces, excludeNamespaces, namespaceSelector } = spec.match;
  const reads: RecordedRead[] = [];
  const context = atSpec.at('match').recordingInto(reads);
  context.spend(BYTES.rule + bytesOfMatch(spec.match));
  refuseEmptyFilters(spec.match, context);
  const placed = { spec: spec.match, context };
  const named = kindsNamedBy(spec.match) ? resolveKinds(placed, bindings) : '*';
  const kinds = named === '*' ? undefined : named;
  const match = compileMatch([placed], bindings, 'exception');
  const needsNamespace = (namespaces ?? excludeNamespaces ?? namespaceSelector) !== undefined;
  const expiresAt = spec.expires === undefined ? Infinity : Date.parse(spec.expires);

  const workloads = workloadsOf(spec, kinds, reads);

  const matches = (scope: Scope): boolean => {
    try {
      return match.mismatch(scope) === undefined;
    } catch (error) {
      if (error instanceof EvaluationError) return false;
      throw error;
    }
  };
  return {
    spec,
    expiresAt,
    reads,
    requirements: readsAny(reads, 'namespaceObject') ? [NAMESPACES] : [],
    workloads,
    auditedWorkloads: kinds ? workloads : [],
    names: (rule) =>
      spec.policies.some(({ name, rules }) => name === rule.policy && (rules?.includes(rule.name) ?? true)),
    reaches: (namespace) => (namespace === '' ? !needsNamespace : match.allowsNamespace(namespace)),
    covers: (scope, { kind, subresource, operation, now }) =>
      now < expiresAt &&
      (kinds?.some((wanted) => sameKind(wanted, kind)) ?? true) &&
      // In an audit, a stored object stands for its own CREATE.
      (operations?.includes(operation === 'AUDIT' ? 'CREATE' : operation) ?? true) &&
      (subresources?.includes(subresource) ?? true) &&
      matches(scope),
    whyNotCovering(scope, { kind, subresource, operation, now }) {
      const isFor = (field: string, wanted: readonly string[], actual: string): string =>
        `match.${field} leaves it out: it is for ${wanted.join(', ')}, not ${actual}`;
      if (kinds?.some((wanted) => sameKind(wanted, kind)) === false)
        return isFor('kinds', kinds.map(kindName), groupKind(kind));
      if (operation !== 'AUDIT' && operations?.includes(operation) === false)
        return isFor('operations', operations, operation);
      if (subresources?.includes(subresource) === false)
        return isFor('subresources', subresources.map(partName), partName(subresource));
      const failed = match.mismatch(scope);
      if (failed) return describeMismatch('match', failed, scope);
      return now < expiresAt ? undefined : `it expired at ${formatTime(expiresAt)}`;
    },
  };
}

export const compileException = (document: Value, served: KindCatalog): Compiled<Exception> =>
  compileDocument(
    exceptionSchema,
    document,
    served,
    ({ spec }) => kindNamesIn(spec.match),
    ({ spec, metadata: { name } }, bindings, context) => ({
      name,
      ...compileSpec(spec, bindings, context),
    }),
    exceptionWarnings,
  );
