// A test that can be written both ways: as a condition where one fits, and as CEL where it is part of an expression.
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { and, FALSE, macro, not, or, TRUE, type CelExpr } from '../../cel-printer.js';
import { isAtOrBelow } from './paths.js';
import { shorterAll, shorterAny } from './shorter-conditions.js';

export interface Test {
  readonly cel: CelExpr;
  /** Absent if it can be said only in CEL. */
  readonly spec?: ConditionSpec;
}

export const ALWAYS: Test = { cel: TRUE };
export const NEVER_TRUE: Test = { cel: FALSE };

const specOf = ({ cel, spec }: Test): ConditionSpec => spec ?? { cel: cel.text };

/** As a list of which all must hold. */
export function conditionsOf(test: Test): ConditionSpec[] {
  return test.cel === TRUE ? [] : (test.spec?.all ?? [specOf(test)]);
}

function junction(form: 'all' | 'any', join: typeof and, tests: readonly Test[]): Test {
  const cel = join(...tests.map((test) => test.cel));
  if (cel === TRUE || cel === FALSE) return { cel };
  const parts = [...new Map(tests.map((test) => [test.cel.text, test])).values()].filter(
    (test) => test.cel !== TRUE && test.cel !== FALSE,
  );
  const [only] = parts;
  if (only && parts.length === 1) return only;
  if (!parts.some(({ spec }) => spec)) return { cel };
  const specs = (form === 'all' ? shorterAll : shorterAny)(
    parts.flatMap((test) => test.spec?.[form] ?? [specOf(test)]),
  );
  return { cel, spec: specs.length === 1 ? specs[0] : { [form]: specs } };
}

/** Keeps a test a condition of its own in a list. Those are evaluated in order, while `&&` and `||` may hide an error. */
export const apart = (test: Test): Test => ({ cel: test.cel, spec: specOf(test) });

export const allHold = (...tests: readonly Test[]): Test => junction('all', and, tests);
export const anyHolds = (...tests: readonly Test[]): Test => junction('any', or, tests);

function negatedSpec(spec: ConditionSpec): ConditionSpec {
  const { path, some, none, exists, equals, notEquals, in: members, notIn, ...rest } = spec;
  if (spec.not) return spec.not;
  if (spec.all) return { any: spec.all.map(negatedSpec) };
  if (spec.any) return { all: spec.any.map(negatedSpec) };
  if (some !== undefined || none !== undefined) {
    const flipped = (field: string): string =>
      field === 'some' ? 'none' : field === 'none' ? 'some' : field;
    return Object.fromEntries(Object.entries<unknown>(spec).map(([field, value]) => [flipped(field), value]));
  }
  if (path === undefined || Object.keys(spec).length > 2 || Object.keys(rest).length > 0)
    return { not: spec };
  if (exists !== undefined) return { path, exists: exists !== true };
  if (equals !== undefined) return { path, notEquals: equals };
  if (notEquals !== undefined) return { path, equals: notEquals };
  return members === undefined ? { path, in: notIn } : { path, notIn: members };
}

export const negated = ({ cel, spec }: Test): Test => ({ cel: not(cel), spec: spec && negatedSpec(spec) });

/** A list, as a path that yields its items and as CEL that gives it, or an empty one. */
export interface Items {
  readonly path: string | undefined;
  readonly cel: CelExpr;
}

/** One test of one path needs no name for the item. */
function withoutName(
  quantifier: 'every' | 'some',
  items: string,
  name: string,
  body: ConditionSpec,
): ConditionSpec | undefined {
  const { path = body[quantifier] ?? '', ...operators } = body;
  const rest = Object.fromEntries(Object.entries(operators).filter(([field]) => field !== quantifier));
  const isOnlyUse = isAtOrBelow(path, name) && !new RegExp(`\\b${name}\\b`).test(JSON.stringify(rest));
  return isOnlyUse ? { [quantifier]: items + path.slice(name.length), ...rest } : undefined;
}

/** `body` is about the item, which it calls `name`. */
export function quantified(quantifier: 'every' | 'some', items: Items, name: string, body: Test): Test {
  if (body.cel === (quantifier === 'every' ? TRUE : FALSE)) return body;
  const cel = macro(items.cel, quantifier === 'every' ? 'all' : 'exists', name, body.cel);
  const { path } = items;
  if (path === undefined || !body.spec) return { cel };
  const parts = (quantifier === 'every' ? conditionsOf(body) : [body.spec]).map((part) =>
    withoutName(quantifier, path, name, part),
  );
  if (!parts.every((part) => part !== undefined))
    return { cel, spec: { [quantifier]: path, as: name, satisfies: conditionsOf(body) } };
  return { cel, spec: parts.length === 1 ? parts[0] : { all: parts } };
}
