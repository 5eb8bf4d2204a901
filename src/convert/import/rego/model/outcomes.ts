// What a rule or a function comes to, given all of its definitions.
import { grouped } from '../../../../util/iterables.js';
import { argAt, named, reads, same, type Expr } from './expr.js';
import {
  choose,
  conjunction,
  conjuncts,
  constantOf,
  disjunction,
  equal,
  NO,
  NO_VALUE,
  pinnedBy,
  textIn,
  YES,
} from './logic.js';
import { OBJECT_OF, SINGLE } from './operations.js';
import { boundBy, holds, inlined, loopOver, resultsOf, setOf, type Query } from './queries.js';
import { applied, arrayOf, get, has, objectFrom } from './values.js';

/** There is a value if the test holds. */
export interface RuleValue {
  readonly test: Expr;
  readonly value: Expr;
}

const UNDEFINED: RuleValue = { test: NO, value: NO_VALUE };
/** Comparing each definition with each other one takes the square of this. */
const MOST_COMPARED = 32;

export const ifPresent = (value: Expr, guard = YES): RuleValue => ({
  test: conjunction(guard, has(value)),
  value,
});

export const valueOfQuery = (query: Query): RuleValue =>
  reads(query.value, ...boundBy(query.clauses))
    ? ifPresent(applied(SINGLE, resultsOf(query)))
    : { test: holds(query.clauses), value: query.value };

/** As `else` and `default` choose. */
export function firstDefined(given: readonly RuleValue[]): RuleValue {
  const outcomes = given.filter(({ test }) => !same(test, NO));
  return outcomes.reduceRight(
    (rest, { test, value }) => ({
      test: disjunction(test, rest.test),
      value: rest === UNDEFINED ? value : choose(test, value, rest.value),
    }),
    UNDEFINED,
  );
}

function denies(one: Expr, other: Expr): boolean {
  const known = new Set(conjuncts(other).map(({ key }) => key));
  return conjuncts(one).some(
    (test) => test.op === 'not' && conjuncts(argAt(test, 0)).every(({ key }) => known.has(key)),
  );
}

const areExclusive = (tests: readonly Expr[]): boolean =>
  tests.length <= MOST_COMPARED &&
  tests.every((one, at) =>
    tests
      .slice(at + 1)
      .every((other) => same(conjunction(one, other), NO) || denies(one, other) || denies(other, one)),
  );

/** `f("a") = 1`, `f("b") = 2` and so on are a table. */
function asTable(outcomes: readonly RuleValue[], name: string): RuleValue | undefined {
  const rows = outcomes.map(({ test, value }) => ({ pin: pinnedBy(test), value }));
  const subject = rows[0]?.pin?.[0];
  const keys = rows.flatMap(
    ({ pin, value }) =>
      (pin && subject && same(pin[0], subject) && value.op === 'const' && textIn(pin[1])) ?? false,
  );
  if (!subject || rows.length < 3 || keys.includes(false) || new Set(keys).size < keys.length)
    return undefined;
  const table = objectFrom(rows.flatMap(({ value }, at) => [constantOf(keys[at] ?? ''), value]));
  return ifPresent(get({ ...named(table, name), isRule: true }, subject));
}

/** Definitions that give different values at once are an error, in OPA and so here. */
export function oneOf(given: readonly RuleValue[], name: string): RuleValue {
  const possible = given.filter(({ test }) => !same(test, NO));
  const byValue = grouped(possible, ({ value }) => value.key).map((alike) => ({
    test: disjunction(...alike.map(({ test }) => test)),
    value: alike[0].value,
  }));
  if (byValue.length < 2) return byValue[0] ?? UNDEFINED;
  const table = asTable(possible, name);
  if (table) return table;
  if (areExclusive(byValue.map(({ test }) => test))) return firstDefined(byValue);
  return ifPresent(
    named(
      applied(SINGLE, resultsOf(...byValue.map(({ test, value }) => ({ clauses: [test], value })))),
      name,
    ),
  );
}

/** From rows of `depth` keys and then a value, or a member of a set. */
export function nestedObject(rows: Expr, depth: number, leaves: 'values' | 'members', at = 0): Expr {
  const column = (position: number): Expr => {
    const loop = loopOver(rows, 'row');
    return resultsOf(...inlined({ clauses: [loop], value: get(loop.item, constantOf(position)) }, loop));
  };
  if (at === depth) return leaves === 'members' ? setOf(column(at)) : applied(SINGLE, column(at));
  const [keys, row] = [loopOver(setOf(column(at)), 'key'), loopOver(rows, 'row')];
  const under = resultsOf(
    ...inlined({ clauses: [row, equal(get(row.item, constantOf(at)), keys.item)], value: row.item }, row),
  );
  const value = arrayOf([keys.item, nestedObject(under, depth, leaves, at + 1)]);
  return applied(OBJECT_OF, resultsOf({ clauses: [keys], value }));
}
