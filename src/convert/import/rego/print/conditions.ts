// The tests that a condition can say. Its operators are lenient where Rego is strict: `80` equals `"80"`, and `500m`
// equals `0.5`. So one is used only where the types rule that out.
import type { ConditionSpec } from '../../../../expression/condition-schema.js';
import { parseQuantity } from '../../../../k8s/quantity.js';
import { isList, type Json } from '../../../../util/json.js';
import { escapeTemplates } from '../../builders/templates.js';
import { argAt, isVariableId, type Expr } from '../model/expr.js';
import { ENDS_WITH, MATCHES, MEMBER, orderingIn, STARTS_WITH } from '../model/operations.js';
import { T } from '../model/types.js';
import { isCallOf } from '../model/values.js';

interface Paths {
  wholePath(expr: Expr): string | undefined;
  template(expr: Expr): string | undefined;
}

const BOUNDS: Partial<Record<string, [operator: string, reversed: string]>> = {
  '<': ['lessThan', 'greaterThan'],
  '<=': ['atMost', 'atLeast'],
  '>': ['greaterThan', 'lessThan'],
  '>=': ['atLeast', 'atMost'],
};

const isNumber = ({ type }: Expr): boolean => (type.bits & ~T.NUMBER) === 0;
const isText = ({ type }: Expr): boolean => type.bits === T.STRING;

function comparesStrictly(subject: Expr, value: Json): boolean {
  if (typeof value === 'boolean') return subject.type.bits === T.BOOL;
  if (typeof value === 'number') return isNumber(subject);
  return (
    typeof value === 'string' &&
    (isText(subject) || (parseQuantity(value) === undefined && !/^(true|false)$/i.test(value)))
  );
}

/** The later that a loop's variable was made, the further in it is. */
const depthOf = ({ free }: Expr): number =>
  Math.max(-1, ...[...free].filter(isVariableId).map((id) => Number(id.slice(1))));

export function conditionFor(test: Expr, paths: Paths): ConditionSpec | undefined {
  const about = (subject: Expr, operator: string, operand: Json | undefined): ConditionSpec | undefined => {
    const path = operand === undefined ? undefined : paths.wholePath(subject);
    return path === undefined ? undefined : { path, [operator]: operand };
  };
  const operand = (expr: Expr): Json | undefined =>
    expr.op === 'const' ? escapeTemplates(expr.value) : paths.template(expr);

  if (test.op === 'has') return about(argAt(test, 0), 'exists', true);
  if (test.op === 'truthy')
    return argAt(test, 0).type.bits === T.BOOL ? about(argAt(test, 0), 'equals', true) : undefined;
  if (test.args.length !== 2) return undefined;
  const [left, right] = [argAt(test, 0), argAt(test, 1)];
  if (test.op === 'eq') {
    if (right.op === 'const')
      return comparesStrictly(left, right.value) ? about(left, 'equals', operand(right)) : undefined;
    const [subject, other] = depthOf(right) > depthOf(left) ? [right, left] : [left, right];
    return [isText, isNumber].some((is) => is(left) && is(right))
      ? about(subject, 'equals', operand(other))
      : undefined;
  }
  if (isCallOf(test, MEMBER)) {
    const isStrict =
      right.op === 'const'
        ? isList(right.value) && right.value.every((item) => comparesStrictly(left, item))
        : isText(left) && right.type.child().bits === T.STRING;
    return isStrict ? about(left, 'in', operand(right)) : undefined;
  }
  if (isCallOf(test, MATCHES))
    return right.op === 'const' ? about(left, 'matches', operand(right)) : undefined;
  const affix = [STARTS_WITH, ENDS_WITH].find((operation) => isCallOf(test, operation));
  if (affix) return about(left, affix.name, operand(right));

  const [sign = '', low = left, high = right] = orderingIn(test) ?? [];
  const [operator, reversed] = BOUNDS[sign] ?? [];
  // A quantity has nine decimal places, so only whole numbers are sure to compare alike.
  if (!operator || !reversed || (low.type.bits | high.type.bits) !== T.INT) return undefined;
  return low.op === 'const' ? about(high, reversed, operand(low)) : about(low, operator, operand(high));
}
