import { isQuantityField } from '../k8s/quantity.js';
import { truncate } from '../util/text.js';
import { compileCelExpression } from './cel-expression.js';
import type { ConditionSpec } from './condition-schema.js';
import { HIDEABLE_ROOTS, type Context } from './context.js';
import { describeValue, describeValues } from './explain/paths.js';
import {
  commonStem,
  compileRewording,
  faultsOfEach,
  failureAt,
  general,
  joined,
  negatedAt,
  noAlternative,
  unwantedAt,
  type Failure,
} from './failure.js';
import { OPERATOR_NAMES, OPERATORS, type ValueTest } from './operators.js';
import { compilePluralPath, compileSinglePath, type Path } from './path.js';
import type { RecordedRead } from './reads.js';
import type { Located, Scope } from './scope.js';
import { afterLookingAhead, mapTogether } from './suspension.js';
import { anyPasses } from './unavailable.js';

export interface Condition {
  holds(scope: Scope): boolean;
  /** Asked only after `holds` was false, so it may be slow. */
  failures(scope: Scope): Failure[];
  /** The condition as a statement that would be true if it held. */
  describe(scope: Scope): string;
  /** The conditions of a list, with those of the lists inside it. */
  readonly parts?: readonly Condition[];
  /** Of CEL, whose failures name no value. */
  readonly reads?: readonly RecordedRead[];
}

/** Checks a name given with `as`. */
export function checkNewName(name: string, context: Context): void {
  const hidesRoot = [...HIDEABLE_ROOTS, 'node'].includes(name) && context.slotOf(name) === undefined;
  if (context.names.includes(name) && !hidesRoot)
    context.at('as').error(`"${name}" is taken here; choose another name`);
}

const operatorsOf = (spec: ConditionSpec): typeof OPERATOR_NAMES =>
  OPERATOR_NAMES.filter((name) => spec[name] !== undefined);
const readsPresenceOnly = (spec: ConditionSpec): boolean =>
  operatorsOf(spec).every((name) => name === 'exists');

function compileTests(spec: ConditionSpec, { origins }: Path, context: Context): ValueTest[] {
  const isQuantity = origins.some(
    ({ root, steps, opaque }) =>
      root === 'podResources' || (root !== 'params' && !opaque && isQuantityField(steps)),
  );
  return operatorsOf(spec).map((name) => OPERATORS[name](spec[name] ?? null, context.at(name), isQuantity));
}

const expectations = (tests: readonly ValueTest[], scope: Scope): string =>
  tests.map((test) => test.expectation(scope)).join(' and ');

function passesAll(tests: readonly ValueTest[], value: Located['value'], scope: Scope): boolean {
  if (tests.length === 1 && tests[0]) return tests[0].passes(value, scope);
  return !anyPasses(tests, scope, (test) => !test.passes(value, scope));
}

const holds = (condition: Condition, scope: Scope): boolean => condition.holds(scope);
const fails = (condition: Condition, scope: Scope): boolean => !condition.holds(scope);

function compileSingle(source: string, spec: ConditionSpec, context: Context): Condition {
  const fix = 'use every, some or none instead of path';
  const path = compileSinglePath(source, context.at('path'), fix, { presence: readsPresenceOnly(spec) });
  const tests = compileTests(spec, path, context);
  if (tests.length === 0) context.error('path needs an operator, such as equals or exists');
  return {
    holds(scope) {
      const value = path.one(scope);
      scope.notes?.push(describeValue(path, value, scope));
      return passesAll(tests, value, scope);
    },
    failures: (scope) =>
      path.locate(scope).map((found) => failureAt(found, path, expectations(tests, scope))),
    describe: (scope) => `${path.text} must ${expectations(tests, scope)}`,
  };
}

function compileQuantified(
  quantifier: 'every' | 'some' | 'none',
  source: string,
  spec: ConditionSpec,
  outer: Context,
): Condition {
  const path = compilePluralPath(source, outer.at(quantifier), { presence: readsPresenceOnly(spec) });
  if (spec.as !== undefined) checkNewName(spec.as, outer);
  else if (spec.satisfies)
    outer.at('satisfies').error('satisfies needs "as", to name the element that it tests');
  const [context, slot] = outer.bind(spec.as ?? '@unnamed', path.origins);
  const tests = compileTests(spec, path, context);
  if (tests.length === 0 && !spec.satisfies)
    outer.error(`${quantifier} needs an operator, such as exists: true, or satisfies`);
  const inner = compileConditions(spec.satisfies ?? [], context.at('satisfies'));
  const reword = compileRewording(spec.message, context);

  const passes = (value: Located['value'], scope: Scope): boolean => {
    scope.bound[slot] = value;
    return passesAll(tests, value, scope) && inner.holds(scope);
  };
  const requirement = (scope: Scope): string =>
    [expectations(tests, scope), spec.satisfies && `satisfy (${inner.describe(scope)})`]
      .filter(Boolean)
      .join(' and ');
  const describe = (scope: Scope): string => {
    scope.bind(slot, { value: undefined });
    return `${quantifier === 'none' ? 'no' : quantifier} ${path.text} ${quantifier === 'none' ? 'may' : 'must'} ${requirement(scope)}`;
  };
  const failureOf = (found: Located, scope: Scope): Failure => {
    if (quantifier === 'none') return unwantedAt(found, path, requirement(scope));
    const element = failureAt(found, path, expectations(tests, scope));
    return passesAll(tests, found.value, scope) ? joined(inner.failures(scope), element) : element;
  };

  return {
    holds(scope) {
      const values = path.all(scope);
      scope.notes?.push(describeValues(path, values, scope));
      if (quantifier === 'every') return !anyPasses(values, scope, (value) => !passes(value, scope));
      return anyPasses(values, scope, passes) === (quantifier === 'some');
    },
    failures(scope) {
      if (quantifier === 'some')
        return [reword({ ...general(describe(scope)), ...commonStem(path, scope) }, scope)];
      return faultsOfEach<Located, Failure>(
        (visit) => path.each(scope, visit),
        (found) => {
          scope.bind(slot, found);
          return passes(found.value, scope) === (quantifier === 'every')
            ? []
            : [reword(failureOf(found, scope), scope)];
        },
      );
    },
    describe,
  };
}

function compileAny(specs: readonly ConditionSpec[], context: Context): Condition {
  const options = specs.map((spec, index) => compileCondition(spec, context.at(index)));
  return {
    holds: (scope) => anyPasses(options, scope, holds),
    failures: (scope) => [noAlternative(options.flatMap((option) => option.failures(scope).slice(0, 1)))],
    describe: (scope) => options.map((option) => option.describe(scope)).join(', or '),
  };
}

function compileNot(spec: ConditionSpec, context: Context): Condition {
  const inner = compileCondition(spec, context);
  // Compiled again only to say which field is at fault; its problems were reported with `inner`.
  const path = spec.path === undefined ? undefined : compileSinglePath(spec.path, context.silenced(), '');
  const describe = (scope: Scope): string => `it must not be so that ${inner.describe(scope)}`;
  return {
    holds: (scope) => !inner.holds(scope),
    failures(scope) {
      const [found] = path?.locate(scope) ?? [];
      return [
        {
          ...(found && path ? negatedAt(found, path, inner.describe(scope)) : general('')),
          message: describe(scope),
        },
      ];
    },
    describe,
  };
}

function compileCel(source: string, context: Context): Condition {
  const reads: RecordedRead[] = [];
  const expression = compileCelExpression(source, context.recordingInto(reads));
  if (expression.kind !== 'bool' && expression.kind !== 'dyn')
    context.error(
      `a condition must be true or false, but this is ${expression.kind}; compare it with something`,
    );
  const text = truncate(source.trim().replace(/\s+/g, ' '), 200);
  return {
    holds(scope) {
      const result = expression.test(scope);
      scope.notes?.push(`${text} is ${String(result)}`);
      return result;
    },
    failures: () => [general(`${text} must be true`)],
    describe: () => text,
    reads,
  };
}

const FORMS = ['path', 'every', 'some', 'none', 'all', 'any', 'not', 'cel'] as const;

function checkForm(spec: ConditionSpec, context: Context): void {
  const [form, second] = FORMS.filter((name) => spec[name] !== undefined);
  if (!form) context.error(`a condition needs one of: ${FORMS.join(', ')}`);
  else if (second)
    context
      .at(second)
      .error(`${form} and ${second} can't be in one condition; start a new list item with "- "`);
  if (!form || second) return;
  const isQuantified = form === 'every' || form === 'some' || form === 'none';
  const misplaced = [
    ...(isQuantified ? [] : (['as', 'satisfies'] as const)),
    ...(isQuantified || form === 'path' ? [] : OPERATOR_NAMES),
  ];
  for (const name of misplaced)
    if (spec[name] !== undefined) context.at(name).error(`${name} can't be used with ${form}`);
}

function compileUnquantified(spec: ConditionSpec, context: Context): Condition {
  if (spec.path !== undefined) return compileSingle(spec.path, spec, context);
  if (spec.cel !== undefined) return compileCel(spec.cel, context.at('cel'));
  if (spec.not) return compileNot(spec.not, context.at('not'));
  return spec.any
    ? compileAny(spec.any, context.at('any'))
    : compileConditions(spec.all ?? [], context.at('all'));
}

function compileCondition(spec: ConditionSpec, context: Context): Condition {
  checkForm(spec, context);
  for (const quantifier of ['every', 'some', 'none'] as const) {
    const source = spec[quantifier];
    if (source !== undefined) return compileQuantified(quantifier, source, spec, context);
  }
  const condition = compileUnquantified(spec, context);
  if (spec.message === undefined) return condition;
  const reword = compileRewording(spec.message, context);
  return {
    ...condition,
    failures: (scope) => condition.failures(scope).map((failure) => reword(failure, scope)),
  };
}

/** A list of conditions means all of them. */
export function compileConditions(specs: readonly ConditionSpec[], context: Context): Condition {
  const conditions = specs.map((spec, index) => compileCondition(spec, context.at(index)));
  return {
    holds: (scope) => !anyPasses(conditions, scope, fails),
    failures: (scope) =>
      faultsOfEach<Condition, Failure>(
        (visit) => conditions.forEach(visit),
        (condition) => (condition.holds(scope) ? [] : condition.failures(scope)),
        'go on',
      ),
    describe: (scope) => conditions.map((condition) => condition.describe(scope)).join(', and '),
    parts: conditions.flatMap((condition) => condition.parts ?? [condition]),
  };
}

/** Conditions of which each that fails is reported. None guards another, so their reads are fetched together. */
export function compileRequirements(specs: readonly ConditionSpec[], context: Context): Condition {
  const all = compileConditions(specs, context);
  const askAll = (scope: Scope): unknown => mapTogether(all.parts ?? [], (part) => part.holds(scope));
  return {
    ...all,
    holds(scope) {
      try {
        return all.holds(scope);
      } catch (error) {
        throw afterLookingAhead(error, askAll, scope);
      }
    },
  };
}
