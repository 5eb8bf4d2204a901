import { Context, type Diagnostic } from '../../expression/context.js';
import { constantScope } from '../../expression/detached-scope.js';
import { OPERATOR_NAMES, OPERATORS } from '../../expression/operators.js';
import type { ConditionSpec } from '../../expression/condition-schema.js';
import type { RecordedRead } from '../../expression/reads.js';
import { groupKind } from '../../k8s/kinds.js';
import { OPERATIONS } from '../../k8s/review.js';
import type { FieldPath } from '../../util/errors.js';
import type { KindBindings } from '../kind-bindings.js';
import type { Rule } from '../policy.js';
import { isOutsideNamespaces, listOfKinds } from './filters.js';
import { kindsOfFilter, type Outline, type OutlinedFilter } from './outline/outline.js';
import { placed, warningAt } from './warning.js';

// What a rule asks for, and the requests that reach it never have.

const readsNamespace = ({ root, steps, place, isImplied }: RecordedRead): boolean =>
  !isImplied &&
  place.at(-1) !== 'namespaceSelector' &&
  (root === 'namespace' ||
    root === 'namespaceObject' ||
    (root === 'object' && steps[0] === 'metadata' && steps[1] === 'namespace'));

/** What is written on the policy may be there for its other rules. */
const isInRule = ({ place }: { place: FieldPath }): boolean => place[1] === 'rules';

/** A message may name the namespace whatever the kind. */
const decides = (read: RecordedRead): boolean => isInRule(read) && read.place.at(-1) !== 'message';

export function* namespaceReadWarnings(
  { kinds, reads }: Outline,
  bindings: KindBindings,
): Iterable<Diagnostic> {
  if (!isOutsideNamespaces(kinds, bindings)) return;
  for (const read of reads.filter((one) => readsNamespace(one) && decides(one)))
    yield warningAt(
      read,
      `a ${listOfKinds(kinds)} is in no namespace, so this is always missing; read a field or label of the object`,
    );
}

/** `excludeNamespaces` is left alone: to leave out nothing does no harm, and many policies have it by habit. */
export function* namespaceFilterWarnings(
  { spec, place, kinds }: OutlinedFilter,
  bindings: KindBindings,
  outcome: string,
): Iterable<Diagnostic> {
  if (!isOutsideNamespaces(kinds, bindings)) return;
  for (const field of ['namespaces', 'namespaceSelector'] as const) {
    if (Object.keys(spec[field] ?? {}).length > 0)
      yield warningAt(
        { place: [...place, field], atKey: true },
        `a ${listOfKinds(kinds)} is in no namespace, so ${outcome}; use names or objectSelector`,
      );
  }
}

/** An alternative can only narrow the kinds beside it. */
export function* alternativeWarnings(
  { spec, place, kinds }: OutlinedFilter,
  bindings: KindBindings,
): Iterable<Diagnostic> {
  if (!spec.kinds || kinds === '*') return;
  const matched = new Set(kinds.map(groupKind));
  for (const { value, place: at } of placed(spec.any, ...place, 'any')) {
    const own = kindsOfFilter(value, bindings) ?? '*';
    if (own !== '*' && !own.some((kind) => matched.has(groupKind(kind))))
      yield warningAt(
        { place: [...at, 'kinds'] },
        `only a ${listOfKinds(kinds)} is matched, so this alternative never holds; add ${listOfKinds(own)} to the kinds beside any`,
      );
  }
}

/** The operations that a condition on `request.operation` alone holds for. */
function operationsMeeting(condition: ConditionSpec): string[] | undefined {
  if (condition.path !== 'request.operation' || JSON.stringify(condition).includes('{{')) return undefined;
  const tests = OPERATOR_NAMES.flatMap((name) =>
    condition[name] === undefined ? [] : [OPERATORS[name](condition[name], Context.start({}, []), false)],
  );
  return OPERATIONS.filter((operation) => tests.every((test) => test.passes(operation, constantScope())));
}

const NO_OPERATION = 'add it to match.operations';

export function* operationWarnings({ routes, spec, reads }: Rule, at: FieldPath): Iterable<Diagnostic> {
  const judged = routes.filter(({ isJudged }) => isJudged);
  // An eviction is judged as a DELETE, and a Binding may be as an UPDATE.
  if (judged.length === 0 || judged.some(({ viewKind }) => viewKind === 'eviction' || viewKind === 'bound'))
    return;
  const operations = new Set<string>(judged.map(({ operation }) => operation));
  const only = `this rule judges only ${[...operations].join(' and ')}`;
  const guards = [...placed(spec.when, ...at, 'when'), ...placed(spec.match?.where, ...at, 'match', 'where')];
  for (const guard of guards) {
    const wanted = operationsMeeting(guard.value);
    if (wanted?.length && !wanted.some((operation) => operations.has(operation)))
      yield warningAt(guard, `${only}, so it never runs; for ${wanted.join(' or ')}, ${NO_OPERATION}`);
  }
  if (operations.has('UPDATE') || operations.has('DELETE')) return;
  for (const read of reads.filter((one) => one.root === 'oldObject' && one.steps.length > 0 && decides(one)))
    yield warningAt(read, `${only}, so oldObject is always missing; for UPDATE, ${NO_OPERATION}`);
}
