import { Context } from '../../../expression/context.js';
import { constantScope } from '../../../expression/detached-scope.js';
import { looselyEqual } from '../../../expression/equality.js';
import { OPERATORS } from '../../../expression/operators.js';
import type { ScalarShape, Shape } from '../../../k8s/builtins.js';
import { parseQuantity } from '../../../k8s/quantity.js';
import { parseTime } from '../../../k8s/time.js';
import { isList, isObject, type Json } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';
import { quote, toText } from '../../../util/text.js';
import type { Comparison } from '../outline/comparison.js';
import { TEXT_OPERATORS } from '../outline/comparisons.js';
import type { Field } from '../outline/fields.js';

export const isEquality = ({ operator }: Comparison): boolean =>
  ['equals', 'notEquals', 'in', 'notIn'].includes(operator);
export const isTextTest = ({ operator }: Comparison): boolean => TEXT_OPERATORS.includes(operator);
export const isOrdering = (comparison: Comparison): boolean =>
  !isEquality(comparison) && !isTextTest(comparison);

function wayInto(shape: Shape, { form, text }: Comparison): string {
  if (shape.type === 'object') {
    const fields = [...shape.fields].filter(([, field]) => field.type === 'scalar').map(([name]) => name);
    const example = ['name', 'path', 'type'].find((name) => fields.includes(name)) ?? fields[0];
    const presence = form === 'cel' ? 'has()' : 'exists';
    return `test it with ${presence}${example ? `, or name a field, as in ${text}.${example}` : ''}`;
  }
  if (form === 'cel')
    return shape.type === 'list'
      ? `use in, or ${text}.exists(…)`
      : `write ${text}['key'], or use in for its keys`;
  if (form === 'filter') return 'a filter tests single values, so use some with satisfies';
  const quantifier = form === 'path' ? ', under some, every or none in place of path' : '';
  if (shape.type !== 'list') return `write ${text}['key'] for one value, or ${text}.*~ for its keys`;
  const field = shape.items.type === 'object' && shape.items.fields.has('name') ? '.name' : '';
  return `to test its items, write ${text}[*]${field}${quantifier}`;
}

function aboutCollection(shape: Shape, comparison: Comparison): string | undefined {
  const { operator, operands, text, form } = comparison;
  const isAlike = shape.type === 'list' ? isList : isObject;
  // An operand that depends on the request may be a list or a map too.
  if (isEquality(comparison) && (operands.length === 0 || operands.some(({ value }) => isAlike(value))))
    return undefined;
  const [first] = operands;
  const test = isEquality(comparison)
    ? `never equals ${quote(first?.value)}`
    : `${form === 'cel' ? 'is an error in' : 'always fails'} ${operator}`;
  return `${text} is a ${shape.type === 'list' ? 'list' : 'map'}, and so ${test}; ${wayInto(shape, comparison)}`;
}

/** Why the operator can't work on a field of this type. */
export function aboutOperator({ shape }: Field, comparison: Comparison): string | undefined {
  const { text, operator, form } = comparison;
  if (shape.type === 'any' || form === 'mutation' || form === 'sum') return undefined;
  if (shape.type !== 'scalar') return aboutCollection(shape, comparison);
  if (shape.scalar === 'boolean' && !isEquality(comparison))
    return `${text} is true or false, and so always fails ${operator}; compare it with true or false`;
  if ((shape.scalar === 'integer' || shape.scalar === 'number') && isTextTest(comparison))
    return `${text} is a number, and ${operator} takes only text; use equals, in, atLeast or atMost`;
  if (shape.allowed?.every((value) => parseQuantity(value) === undefined) && isOrdering(comparison))
    return `${text} is a word, and so always fails ${operator}; use equals or in`;
  return undefined;
}

/** CEL takes no notice of spelling: `true` never equals `'true'`. */
function aboutCelLiteral({ scalar }: ScalarShape, value: Json, { text }: Comparison): string | undefined {
  if (scalar === 'string' && typeof value !== 'string')
    return `${text} is text, and in CEL never equals ${quote(value)}; write '${toText(value)}'`;
  return ['boolean', 'integer', 'number'].includes(scalar) &&
    typeof value === 'string' &&
    /^(true|false|-?\d+)$/.test(value)
    ? `${text} is not text, and in CEL never equals '${value}'; leave out the quotes`
    : undefined;
}

function aboutEquality(shape: ScalarShape, value: Json, comparison: Comparison): string | undefined {
  const { text, operator, form } = comparison;
  const never = (what: string, fix: string): string =>
    `${text} is ${what}, and so never equals ${quote(value)}; ${fix}`;
  if (isList(value))
    return never(
      'a single value',
      operator === 'equals' || operator === 'notEquals'
        ? `for any of several, use ${operator === 'equals' ? 'in' : 'notIn'}`
        : `give ${operator} the list itself, without another [ ] around it`,
    );
  if (isObject(value))
    return never(
      'a single value',
      JSON.stringify(value).startsWith('{"{') ? 'put a template in quotes' : 'compare it with one',
    );
  const inCel = form === 'cel' ? aboutCelLiteral(shape, value, comparison) : undefined;
  if (inCel !== undefined) return inCel;
  if (shape.scalar === 'boolean' && !looselyEqual(value, true) && !looselyEqual(value, false))
    return never('true or false', 'write one of those');
  if (shape.scalar === 'integer' && !/^-?\d+$/.test(toText(value)))
    return never('a whole number', 'write one, or for a range use atLeast and atMost');
  // A test for '' beside one for a missing value is usual, and a file can have it.
  if (shape.scalar === 'quantity' && value !== '' && parseQuantity(value) === undefined)
    return never('a quantity', 'write one such as 500m, 2G or 2Gi');
  return undefined;
}

function aboutBound({ scalar, format }: ScalarShape, value: Json, { text }: Comparison): string | undefined {
  const isTime = parseTime(value) !== undefined;
  if (format === 'date-time' && !isTime)
    return `${text} is a time, and never compares with ${quote(value)}; write a time such as 2027-01-31, or work out an age in cel`;
  return scalar !== 'string' && isTime
    ? `${text} is an amount, and never compares with the time ${quote(value)}; write a number`
    : undefined;
}

/** Why a field of this type can't be what one operand says. */
export function aboutType({ shape }: Field, value: Json, comparison: Comparison): string | undefined {
  // A mutation's values are converted, and the compiler refuses one that can't be.
  if (shape.type !== 'scalar' || value === null || comparison.form === 'mutation' || isTextTest(comparison))
    return undefined;
  return (isEquality(comparison) ? aboutEquality : aboutBound)(shape, value, comparison);
}

const CONDITION_STATUS = /Condition\.status$/;

/** Why a field that has a closed set of values is never what one operand says. */
export function aboutAllowed(
  { shape, declaredAs = '' }: Field,
  value: Json,
  comparison: Comparison,
): string | undefined {
  const { text, operator, form } = comparison;
  const allowed = CONDITION_STATUS.test(declaredAs)
    ? ['True', 'False', 'Unknown']
    : shape.type === 'scalar' && shape.allowed;
  // An empty text is how a field that is left out is often spelt.
  if (!allowed || value === '' || value === null || toText(value).includes('{{')) return undefined;
  if (isEquality(comparison)) {
    const isAllowed = allowed.some((known) =>
      form === 'cel' || form === 'mutation' ? known === value : looselyEqual(known, value),
    );
    return isAllowed
      ? undefined
      : `${text} is never ${quote(value)}${suggestion(toText(value), allowed.filter(Boolean))}`;
  }
  if (!isTextTest(comparison)) return undefined;
  const context = Context.start({}, []);
  const test = OPERATORS[operator](value, context, false);
  // CEL's patterns are compiled when they are used, so this may be one that doesn't compile.
  const fits = (known: string): boolean => {
    try {
      return test.passes(known, constantScope());
    } catch {
      return true;
    }
  };
  return allowed.some(fits)
    ? undefined
    : `no value of ${text} fits ${quote(value)}; fit one of: ${allowed.filter(Boolean).join(', ')}`;
}
