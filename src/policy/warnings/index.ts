import type { Diagnostic } from '../../expression/context.js';
import type { KindBindings } from '../kind-bindings.js';
import type { Policy } from '../policy.js';
import { limitWarnings, lookupWarnings, placementWarnings } from './bodies.js';
import { Effort } from './outline/effort.js';
import { contradictions, filterWarnings } from './filters.js';
import { boundWarnings, operandWarnings } from './operands/operands.js';
import {
  outlineOfException,
  outlineOfRule,
  placedRules,
  type Outline,
  type OutlinedFilter,
} from './outline/outline.js';
import { paramWarnings } from './params.js';
import { pathWarnings } from './paths.js';
import {
  alternativeWarnings,
  namespaceFilterWarnings,
  namespaceReadWarnings,
  operationWarnings,
} from './reach.js';
import { boundedWarnings } from './warning.js';

// The slips in a policy that compiles. They are sought afterwards, so none bears on what it does or whether it loads.

function* aboutOutline(outline: Outline, bindings: KindBindings): Iterable<Diagnostic> {
  yield* pathWarnings(outline);
  for (const comparison of outline.comparisons) yield* operandWarnings(comparison);
  yield* boundWarnings(outline.comparisons);
  yield* contradictions(outline.filters.filter(({ place }) => place.at(-1) === 'match'));
  for (const filter of outline.filters) {
    yield* filterWarnings(filter, bindings);
    if (filter.place.at(-1) !== 'match') yield* contradictions([filter]);
  }
}

function* aboutKinds(filter: OutlinedFilter, bindings: KindBindings, outcome: string): Iterable<Diagnostic> {
  yield* namespaceFilterWarnings(filter, bindings, outcome);
  yield* alternativeWarnings(filter, bindings);
}

function* aboutPolicy(
  { spec, rules }: Pick<Policy, 'spec' | 'rules'>,
  bindings: KindBindings,
): Iterable<Diagnostic> {
  const effort = new Effort(spec.params ?? {});
  const outcome = 'every one passes this filter';
  yield* paramWarnings(rules, effort.params);
  yield* lookupWarnings(spec.variables, ['spec'], bindings);
  for (const { value: rule, place } of placedRules(rules)) {
    const outline = outlineOfRule(rule, place, spec, bindings, effort);
    yield* aboutOutline(outline, bindings);
    yield* namespaceReadWarnings(outline, bindings);
    yield* operationWarnings(rule, place);
    yield* limitWarnings(rule.spec, place, outline, effort);
    yield* placementWarnings(rule.spec, place);
    yield* lookupWarnings(rule.spec.variables, place, bindings);
    for (const filter of outline.filters)
      if (filter.place[1] === 'rules') yield* aboutKinds(filter, bindings, outcome);
  }
  // The policy's `match` need only make sense for one of its rules.
  const kinds = rules.some((rule) => rule.kinds === '*')
    ? '*'
    : rules.flatMap((rule) => (rule.kinds === '*' ? [] : rule.kinds));
  yield* aboutKinds({ spec: spec.match ?? {}, place: ['spec', 'match'], kinds }, bindings, outcome);
}

function* aboutException(outline: Outline, bindings: KindBindings): Iterable<Diagnostic> {
  yield* aboutOutline(outline, bindings);
  for (const filter of outline.filters) yield* aboutKinds(filter, bindings, 'none is excepted');
}

export const policyWarnings = (
  policy: Pick<Policy, 'spec' | 'rules'>,
  bindings: KindBindings,
): Diagnostic[] => boundedWarnings(aboutPolicy(policy, bindings));

export const exceptionWarnings = (
  exception: Parameters<typeof outlineOfException>[0],
  bindings: KindBindings,
): Diagnostic[] => boundedWarnings(aboutException(outlineOfException(exception, bindings), bindings));
