import { wordingOf, type RuleError, type Violation } from '../engine/verdict.js';
import { ruleId } from '../policy/rule-ref.js';
import { deepEqual, isList, isObject, own, type Json, type Value } from '../util/json.js';
import { suggestion } from '../util/suggest.js';
import { counted, printable, quote } from '../util/text.js';
import type { Outcome } from './admission.js';
import { contentOf } from './object-content.js';
import type { GeneratedObject } from './simulated-cluster.js';
import type { ExpectationSpec } from './suite-schema.js';
import { diffLines } from './text-lines.js';

/** A case's `expect`, with its files read. */
export interface Expectation extends Omit<ExpectationSpec, 'mutated' | 'generated'> {
  readonly mutated?: Json;
  readonly generated?: readonly Json[];
}

export interface Observed extends Outcome {
  readonly generated: readonly GeneratedObject[];
  /** As `policy/rule`: those that were violated, changed the object or generated one. */
  readonly fired: readonly string[];
  readonly changed: readonly string[];
  /** Those that never ran, because the request was refused before their turn. */
  readonly unreached: readonly string[];
}

/** `of` and `exact` only qualify the others. */
export const expectsNothing = (expected: Expectation): boolean =>
  Object.values({ ...expected, of: undefined, exact: undefined }).every((value) => value === undefined);

/** Each expected item of a list must be somewhere in it. `null` asks for a field to be absent, and `[]` to be empty. */
export function isSubset(expected: Value, actual: Value): boolean {
  if (isObject(expected))
    return (
      isObject(actual) && Object.entries(expected).every(([key, part]) => isSubset(part, own(actual, key)))
    );
  if (!isList(expected)) return deepEqual(expected, actual);
  if (expected.length === 0) return deepEqual(actual ?? [], []);
  return isList(actual) && expected.every((item) => actual.some((other) => isSubset(item, other)));
}

/** `actual` without what `expected` is silent about, so that a diff shows only the disagreement. */
function narrowed(expected: Value, actual: Value): Value {
  if (isSubset(expected, actual)) return expected;
  if (!isObject(expected) || !isObject(actual)) return actual;
  return Object.fromEntries(
    Object.entries(expected).map(([key, part]) => [key, narrowed(part, own(actual, key))]),
  );
}

const fits = (expected: Json, actual: Value, exact = false): boolean =>
  exact ? deepEqual(contentOf(expected), contentOf(actual)) : isSubset(expected, actual);

const mismatch = (expected: Json, actual: Value, exact = false): string[] =>
  exact
    ? diffLines(contentOf(expected), contentOf(actual), ['expected', 'actual'])
    : diffLines(expected, narrowed(expected, actual) ?? null, ['expected', 'actual']);

/** A suite that was written for an earlier release matches a message as that release worded it. */
const textsOf = (found: Violation | RuleError): string[] =>
  [found.message, wordingOf(found).formerly ?? []].flat().map((message) => `${ruleId(found)}: ${message}`);
const isNamed = (id: string, name: string): boolean => id === name || id.endsWith(`/${name}`);
const asList = (texts: string | readonly string[] = []): readonly string[] =>
  typeof texts === 'string' ? [texts] : texts;

function* unmetCount(expected: number | undefined, actual: number, noun: string): Generator<string> {
  if (expected !== undefined && expected !== actual)
    yield `expected ${counted(expected, noun)}, got ${actual}`;
}

function* unmetTexts(expected: readonly string[], among: readonly (Violation | RuleError)[], noun: string) {
  for (const text of expected) {
    if (!among.flatMap(textsOf).some((said) => said.includes(text)))
      yield `no ${noun} contains ${quote(text)}`;
  }
}

function unknownRule(name: string, known: readonly string[]): string | undefined {
  const spellings = name.includes('/') ? known : known.map((id) => id.slice(id.indexOf('/') + 1));
  return spellings.includes(name)
    ? undefined
    : `there is no rule ${quote(name)}${suggestion(name, spellings)}`;
}

function* unmetRules(
  names: readonly string[],
  observed: Observed,
  known: readonly string[],
): Generator<string> {
  const fired = [...observed.fired, ...observed.errors.map(ruleId)];
  for (const name of names.filter((wanted) => !fired.some((id) => isNamed(id, wanted))))
    yield unknownRule(name, known) ?? `expected rule ${name} to fire, but it did not`;
  for (const id of new Set(observed.violations.map(ruleId)))
    if (!names.some((name) => isNamed(id, name)))
      yield `rule ${id} fired, but is not among the expected rules`;
}

function* unmetMutation(expected: Expectation, observed: Observed): Generator<string> {
  // What a second round changes can't be put down to some of the rules.
  const { mutated, exact, of, idempotent = of ? undefined : true } = expected;
  const { request, object, isMutated, mutatedTwice } = observed;
  if (mutated === true && !isMutated) yield 'expected a mutation, but nothing changed';
  if (mutated === false && isMutated)
    yield* ['expected no mutation:', ...diffLines(request.object, object, ['given', 'mutated'])];
  if (typeof mutated === 'object' && !fits(mutated, object, exact))
    yield* ['the mutated object is not as expected:', ...mismatch(mutated, object, exact)];
  if (idempotent && mutatedTwice)
    yield* [
      'a second round of mutation changes the object again:',
      ...diffLines(object, mutatedTwice, ['once', 'twice']),
    ];
  if (idempotent === false && !mutatedTwice)
    yield 'expected a second round of mutation to change the object again';
}

function* unmetGeneration(
  expected: readonly Json[],
  { generated }: Observed,
  exact?: boolean,
): Generator<string> {
  const objects = generated.map(({ object }) => object);
  yield* unmetCount(expected.length, objects.length, 'generated object');
  for (const [index, wanted] of expected.entries()) {
    if (objects.length > 0 && !objects.some((object) => fits(wanted, object, exact)))
      yield* [
        'a generated object is not as expected:',
        ...mismatch(wanted, objects[index] ?? objects[0], exact),
      ];
  }
}

function seenOf(names: readonly string[], observed: Observed): Observed {
  const counts = (id: string): boolean => names.some((name) => isNamed(id, name));
  return {
    ...observed,
    violations: observed.violations.filter((found) => counts(ruleId(found))),
    errors: observed.errors.filter((found) => counts(ruleId(found))),
    generated: observed.generated.filter(({ rule }) => counts(rule)),
    fired: observed.fired.filter(counts),
    changed: observed.changed.filter(counts),
    unreached: observed.unreached.filter(counts),
  };
}

function outcomeOf({ violations, errors, changed, generated }: Observed): string {
  if (violations.length > 0) return 'violated';
  if (errors.length > 0) return 'error';
  if (changed.length > 0) return 'changed';
  return generated.length > 0 ? 'generated' : 'none';
}

function* unmet(expected: Expectation, all: Observed, known: readonly string[]): Generator<string> {
  const { of, outcome, allowed, rules, message, violations, warnings, errors, generated, exact } = expected;
  const observed = of ? seenOf(of, all) : all;
  // Rules that don't exist or never ran find nothing, which must not pass for their having been met.
  yield* (of ?? []).flatMap((name) => unknownRule(name, known) ?? []);
  if (of && outcomeOf(observed) === 'none')
    yield* observed.unreached.map((id) => `rule ${id} did not run, because another refused the request`);
  if (outcome !== undefined && outcome !== outcomeOf(observed))
    yield `expected the outcome "${outcome}", got "${outcomeOf(observed)}"`;
  if (expectsNothing(expected)) yield 'the case expects nothing; add "expect", as in {allowed: true}';
  if (allowed !== undefined && allowed !== observed.allowed)
    yield allowed
      ? 'expected it to be allowed, but it was denied'
      : 'expected it to be denied, but it was allowed';
  if (rules) yield* unmetRules(rules, observed, known);
  yield* unmetTexts(asList(message), [...observed.violations, ...observed.errors], 'message');
  yield* unmetCount(violations, observed.violations.length, 'violation');

  const warned = observed.violations.filter(({ action }) => action === 'Warn');
  if (typeof warnings === 'number') yield* unmetCount(warnings, warned.length, 'warning');
  else if (warnings?.length === 0) yield* unmetCount(0, warned.length, 'warning');
  else yield* unmetTexts(asList(warnings), warned, 'warning');

  // A rule that breaks also denies, which must not pass for its having fired.
  if (errors === undefined && outcome === undefined && observed.errors.length > 0)
    yield `a rule can't be decided; if that is meant, expect "errors: ${observed.errors.length}"`;
  yield* unmetCount(errors, observed.errors.length, 'error');
  yield* unmetMutation(expected, observed);
  if (generated) yield* unmetGeneration(generated, observed, exact);
}

/** Lines that say how what happened differs from what was expected; none if it doesn't. `known` are all rules. */
export const failuresOf = (expected: Expectation, observed: Observed, known: readonly string[]): string[] =>
  Array.from(unmet(expected, observed, known), printable);
