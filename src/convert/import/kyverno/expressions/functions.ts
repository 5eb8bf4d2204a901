// JMESPath's functions and Kyverno's, as CEL. An argument of the wrong type is an error in both.
import { RE2JS } from 're2js';
import { parseQuantity } from '../../../../k8s/quantity.js';
import { suggestion } from '../../../../util/suggest.js';
import { counted } from '../../../../util/text.js';
import {
  and,
  binary,
  cel,
  conditional,
  conditionalChain,
  FALSE,
  literal,
  macro,
  raw,
  stringLiteral,
  TRUE,
  type CelExpr,
} from '../../../cel-printer.js';
import { bindItem, valuesOf, type OfItem } from './lists.js';
import type { Names } from './names.js';
import {
  assumed,
  celList,
  certain,
  chosen,
  constantTerm,
  entryTerm,
  hasType,
  insertedText,
  isOnly,
  itemShapes,
  listsOf,
  nullable,
  onlyIf,
  scalarText,
  SHAPES,
  UNKNOWN,
  type Term,
} from './term.js';

interface Call {
  /** The argument at a position. */
  readonly term: (at: number) => Term;
  readonly value: (at: number) => CelExpr;
  /** One that is written as `&expression`. */
  readonly ofItem: (at: number) => OfItem;
  readonly terms: readonly Term[];
  readonly names: Names;
}

interface JmesFunction {
  /** Absent if it takes any number. */
  readonly arity?: number;
  /** The positions at which null is no error. */
  readonly takesNull?: readonly number[] | 'all';
  readonly translate: (call: Call) => Term;
}

const of = (
  arity: number | undefined,
  translate: JmesFunction['translate'],
  takesNull?: JmesFunction['takesNull'],
): JmesFunction => ({
  arity,
  translate,
  takesNull,
});
const text = (expr: CelExpr): Term => certain(expr, 'string');
const truth = (expr: CelExpr): Term => certain(expr, 'boolean');
const number = (expr: CelExpr): Term => certain(expr, 'number');
const TEXTS = listsOf([SHAPES.string]);
const isNotEmpty = (list: CelExpr): CelExpr => binary(cel`size(${list})`, '>', literal(0));
const NUMBER_PATTERN = stringLiteral('^[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?$');

/** Whether a string is a decimal number. */
export const isNumeric = ({ constant, direct }: Term): CelExpr =>
  typeof constant === 'string'
    ? literal(
        constant.trim() === constant &&
          constant !== '' &&
          /^[\d.eE+-]+$/.test(constant) &&
          Number.isFinite(Number(constant)),
      )
    : cel`${direct}.matches(${NUMBER_PATTERN})`;

function contains({ term, value }: Call): Term {
  const [subject, wanted] = [term(0), term(1)];
  const inText = and(wanted.present, hasType(wanted, 'string'), cel`${value(0)}.contains(${wanted.direct})`);
  return truth(conditional(hasType(subject, 'string'), inText, binary(wanted.value, 'in', value(0))));
}

function toNumber({ term, names }: Call): Term {
  const given = names.shortened(term(0), 'given');
  const parsed = onlyIf(
    and(hasType(given, 'string'), isNumeric(given)),
    number(cel`double(${given.direct})`),
  );
  return onlyIf(given.present, chosen(hasType(given, 'number'), assumed(given, 'number'), parsed));
}

const QUANTITY_METHODS: Record<string, string | undefined> = { '+': 'add', '-': 'sub' };

/** A string is a quantity, and a result that is one is a string again. */
function arithmetic(sign: string, { term, names }: Call): Term {
  const [left, right] = [0, 1].map((at) => assumed(names.shortened(term(at), 'operand'))) as [Term, Term];
  if (
    [left, right].some(
      ({ constant }) => typeof constant === 'string' && parseQuantity(constant) === undefined,
    )
  )
    throw names.refusal('arithmetic on durations is not translated; use time_add() or time_diff()');
  const areNumbers = and(hasType(left, 'number'), hasType(right, 'number'));
  const plain =
    sign === '%'
      ? binary(cel`int(${left.direct})`, sign, cel`int(${right.direct})`)
      : binary(cel`double(${left.direct})`, sign, cel`double(${right.direct})`);
  const method = QUANTITY_METHODS[sign];
  const amountOf = ({ direct }: Term): CelExpr => cel`quantity(${direct}).asApproximateFloat()`;
  const scaled = binary(amountOf(left), sign, amountOf(right));
  const ofQuantities = method
    ? text(cel`string(quantity(${left.direct}).${method}(quantity(${right.direct})))`)
    : chosen(
        sign === '/' ? hasType(right, 'string') : FALSE,
        number(scaled),
        text(cel`string(quantity(${scaled}))`),
      );
  return sign === '%' ? number(plain) : chosen(areNumbers, number(plain), ofQuantities);
}

function sum({ term, names }: Call): Term {
  const list = assumed(names.shortened(term(0), 'amounts'));
  const [name, item] = bindItem(list, names);
  const asDoubles = (convert: CelExpr): CelExpr => cel`${macro(list.direct, 'map', name, convert)}.sum()`;
  const areNumbers = isOnly(item, 'number') ? TRUE : macro(list.direct, 'all', name, hasType(item, 'number'));
  const total = asDoubles(cel`quantity(${item.direct}).asApproximateFloat()`);
  return chosen(
    areNumbers,
    number(asDoubles(cel`double(${item.direct})`)),
    text(cel`string(quantity(${total}))`),
  );
}

function sortedBy({ term, ofItem, names }: Call): Term {
  const [name, item, inside] = bindItem(term(0), names);
  return certain(macro(term(0).value, 'sortBy', name, ofItem(1)(item, inside).value), term(0).shapes);
}

const extreme =
  (method: string) =>
  ({ term, names }: Call): Term => {
    const list = names.shortened(term(0), 'items');
    return onlyIf(isNotEmpty(list.value), certain(cel`${list.value}.${method}()`, itemShapes(list)));
  };

/** Go writes a group as `$1`, and CEL as `\1`. */
function replacement({ term, names }: Call, isLiteral: boolean): CelExpr {
  const given = scalarText(term(2));
  if (typeof given.constant !== 'string') {
    const escaped = cel`${given.value}.replace('\\\\', '\\\\\\\\')`;
    return isLiteral ? escaped : cel`regex.replace(${escaped}, '[$][{]?([0-9])[}]?', '\\\\\\\\\\\\1')`;
  }
  const escaped = given.constant.replaceAll('\\', '\\\\');
  if (isLiteral) return stringLiteral(escaped);
  const group = (_: string, braced?: string, bare?: string): string => {
    const name = braced ?? bare;
    if (name === undefined) return '$';
    if (!/^\d$/.test(name))
      throw names.refusal(`the group $${name} is not translated; write it as \${1} to \${9}`);
    return `\\${name}`;
  };
  return stringLiteral(escaped.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, group));
}

const replacing = (isLiteral: boolean) =>
  of(3, (call) =>
    text(
      cel`regex.replace(${scalarText(call.term(1)).value}, ${call.value(0)}, ${replacement(call, isLiteral)})`,
    ),
  );

function labelMatch({ term, names }: Call): Term {
  const [wanted, labels] = [0, 1].map(
    (at) => names.shortened(term(at), at === 0 ? 'selector' : 'labels').value,
  ) as [CelExpr, CelExpr];
  const [key] = names.binding('key');
  return truth(
    and(
      binary(cel`size(${labels})`, '>=', cel`size(${wanted})`),
      macro(wanted, 'all', key, cel`${labels}[?${key}] == optional.of(${wanted}[${key}])`),
    ),
  );
}

const time = (expr: CelExpr): CelExpr => cel`timestamp(${expr})`;
/** In whole seconds, as Kyverno's is. */
const NOW = raw('timestamp(int(now))');
const between = (from: CelExpr, to: CelExpr): Term => text(cel`string(${binary(to, '-', time(from))})`);

function timeSince({ term, value, names }: Call): Term {
  if (term(0).constant !== '')
    throw names.refusal("time_since() with a layout is not translated; give it '' and RFC 3339 times");
  const isNow =
    term(2).constant === undefined ? binary(value(2), '==', raw("''")) : literal(term(2).constant === '');
  return between(value(1), conditional(isNow, NOW, time(value(2))));
}

function toCron({ term, names }: Call): Term {
  const at = time(names.shortened(term(0), 'time').value);
  const parts = ['getMinutes()', 'getHours()', 'getDate()', 'getMonth() + 1', 'getDayOfWeek()'];
  names.parts.notes.push('time_to_cron() gives the time in UTC, whatever its offset');
  return text(cel`${celList(parts.map((part) => cel`string(${at}.${part})`))}.join(' ')`);
}

function trim({ term, value, names }: Call): Term {
  const { constant } = term(1);
  if (typeof constant !== 'string')
    throw names.refusal('trim() is translated only for characters that are written out');
  const set = `(${Array.from(constant, (character) => RE2JS.quote(character)).join('|')})+`;
  return text(cel`regex.replace(${value(0)}, ${stringLiteral(`^${set}|${set}$`)}, '')`);
}

const FUNCTIONS: Readonly<Record<string, JmesFunction>> = {
  abs: of(1, ({ value }) => number(cel`math.abs(${value(0)})`)),
  avg: of(1, ({ value }) =>
    number(binary(cel`double(${value(0)}.sum())`, '/', cel`double(size(${value(0)}))`)),
  ),
  ceil: of(1, ({ value }) => number(cel`math.ceil(double(${value(0)}))`)),
  contains: of(2, contains, [1]),
  ends_with: of(2, ({ value }) => truth(cel`${value(0)}.endsWith(${value(1)})`)),
  floor: of(1, ({ value }) => number(cel`math.floor(double(${value(0)}))`)),
  join: of(2, ({ value }) => text(cel`${value(1)}.join(${value(0)})`)),
  keys: of(1, ({ term, value, names }) => {
    const [key] = names.binding('key');
    const isPlain = term(0).shapes.every(({ type }) => type === 'object') || /metadata\.\??(labels|annotations)$/.test(term(0).direct.text);
    return certain(macro(value(0), 'map', key, raw(key)), TEXTS, { isPlain });
  }),
  length: of(1, ({ value }) => number(cel`size(${value(0)})`)),
  map: of(2, ({ term, ofItem, names }) => {
    const [name, item, inside] = bindItem(term(1), names);
    const result = ofItem(0)(item, inside);
    return certain(macro(term(1).value, 'map', name, result.value), listsOf(result.shapes), {
      hasNullItems: result.present !== TRUE,
    });
  }),
  max: of(1, extreme('max')),
  max_by: of(2, (call) =>
    nullable(cel`${sortedBy(call).value}.last().orValue(null)`, itemShapes(call.term(0))),
  ),
  merge: of(undefined, ({ terms }) =>
    certain(
      terms.map(({ value }) => value).reduce((all, next) => cel`${all}.merge(${next})`),
      'map',
    ),
  ),
  min: of(1, extreme('min')),
  min_by: of(2, (call) =>
    nullable(cel`${sortedBy(call).value}.first().orValue(null)`, itemShapes(call.term(0))),
  ),
  not_null: of(
    undefined,
    ({ terms }) => terms.reduceRight((rest, one) => chosen(one.present, assumed(one), rest)),
    'all',
  ),
  reverse: of(1, ({ term, value }) =>
    chosen(
      hasType(term(0), 'string'),
      text(cel`${value(0)}.split('').reverse().join()`),
      certain(cel`${value(0)}.reverse()`, listsOf(itemShapes(term(0)))),
    ),
  ),
  sort: of(1, ({ term, value }) => certain(cel`${value(0)}.sort()`, listsOf(itemShapes(term(0))))),
  sort_by: of(2, sortedBy),
  starts_with: of(2, ({ value }) => truth(cel`${value(0)}.startsWith(${value(1)})`)),
  sum: of(1, sum),
  to_array: of(
    1,
    ({ term, names }) => {
      const given = names.shortened(term(0), 'given');
      const alone = certain(
        celList([given.value]),
        listsOf(isOnly(given, 'list') ? itemShapes(given) : given.shapes),
        { hasNullItems: given.present !== TRUE },
      );
      return chosen(and(given.present, hasType(given, 'list')), assumed(given, 'list'), alone);
    },
    'all',
  ),
  to_number: of(1, toNumber, 'all'),
  to_string: of(
    1,
    ({ term, names }) =>
      insertedText(isOnly(term(0), 'string') ? term(0) : names.shortened(term(0), 'given')),
    'all',
  ),
  type: of(
    1,
    ({ term }) => {
      const names = { string: 'string', number: 'number', boolean: 'boolean', list: 'array' } as const;
      const cases = (['string', 'number', 'boolean', 'list'] as const).map(
        (type) => [hasType(term(0), type), stringLiteral(names[type])] as const,
      );
      return text(
        conditional(term(0).present, conditionalChain(cases, stringLiteral('object')), stringLiteral('null')),
      );
    },
    'all',
  ),
  values: of(1, ({ term, names }) => assumed(valuesOf(term(0), names))),

  add: of(2, (call) => arithmetic('+', call)),
  base64_decode: of(1, ({ value }) => text(cel`string(base64.decode(${value(0)}))`)),
  base64_encode: of(1, ({ value }) => text(cel`base64.encode(bytes(${value(0)}))`)),
  compare: of(2, ({ value }) =>
    number(
      conditionalChain(
        [
          [binary(value(0), '<', value(1)), literal(-1)],
          [binary(value(0), '>', value(1)), literal(1)],
        ],
        literal(0),
      ),
    ),
  ),
  divide: of(2, (call) => arithmetic('/', call)),
  equal_fold: of(2, ({ value }) =>
    truth(binary(cel`${value(0)}.lowerAscii()`, '==', cel`${value(1)}.lowerAscii()`)),
  ),
  items: of(3, ({ value, names }) => {
    const [key] = names.binding('key');
    return certain(
      macro(value(0), 'map', key, cel`{${value(1)}: ${key}, ${value(2)}: ${value(0)}[${key}]}`),
      listsOf([SHAPES.map]),
    );
  }),
  label_match: of(2, labelMatch),
  lookup: of(2, ({ term }) => ({ ...entryTerm(term(0), term(1)), shapes: [UNKNOWN] })),
  modulo: of(2, (call) => arithmetic('%', call)),
  multiply: of(2, (call) => arithmetic('*', call)),
  parse_json: of(1, ({ value }) => nullable(cel`json.unmarshal(${value(0)})`, [UNKNOWN])),
  parse_yaml: of(1, ({ value }) => nullable(cel`yaml.parse(${value(0)})`, [UNKNOWN])),
  pattern_match: of(2, ({ term, value }) => truth(cel`${scalarText(term(1)).value}.like(${value(0)})`)),
  regex_match: of(2, ({ term, value }) => truth(cel`${scalarText(term(1)).value}.matches(${value(0)})`)),
  regex_replace_all: replacing(false),
  regex_replace_all_literal: replacing(true),
  replace: of(4, ({ value }) => text(cel`${value(0)}.replace(${value(1)}, ${value(2)}, int(${value(3)}))`)),
  replace_all: of(3, ({ value }) => text(cel`${value(0)}.replace(${value(1)}, ${value(2)})`)),
  split: of(2, ({ value }) => certain(cel`${value(0)}.split(${value(1)})`, TEXTS)),
  subtract: of(2, (call) => arithmetic('-', call)),
  time_add: of(2, ({ value }) =>
    text(cel`string(${binary(time(value(0)), '+', cel`duration(${value(1)})`)})`),
  ),
  time_after: of(2, ({ value }) => truth(binary(time(value(0)), '>', time(value(1))))),
  time_before: of(2, ({ value }) => truth(binary(time(value(0)), '<', time(value(1))))),
  time_between: of(3, ({ value }) =>
    truth(and(binary(time(value(0)), '>', time(value(1))), binary(time(value(0)), '<', time(value(2))))),
  ),
  time_diff: of(2, ({ value }) => between(value(0), time(value(1)))),
  time_now: of(0, () => text(cel`string(${NOW})`)),
  time_now_utc: of(0, () => text(cel`string(${NOW})`)),
  time_since: of(3, timeSince),
  time_to_cron: of(1, toCron),
  time_utc: of(1, ({ value }) => text(cel`string(${time(value(0))})`)),
  to_boolean: of(1, ({ value }) => truth(cel`{'true': true, 'false': false}[${value(0)}.lowerAscii()]`)),
  to_lower: of(1, ({ value }) => text(cel`${value(0)}.lowerAscii()`)),
  to_upper: of(1, ({ value }) => text(cel`${value(0)}.upperAscii()`)),
  trim: of(2, trim),
  trim_prefix: of(2, ({ value }) =>
    text(
      conditional(
        cel`${value(0)}.startsWith(${value(1)})`,
        cel`${value(0)}.substring(size(${value(1)}))`,
        value(0),
      ),
    ),
  ),
  truncate: of(2, ({ value }) =>
    text(cel`${value(0)}.substring(0, [[0, int(${value(1)})].max(), size(${value(0)})].min())`),
  ),
};

export function callOf(name: string, given: readonly (Term | OfItem)[], names: Names): Term {
  const known = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : undefined;
  if (name === 'random')
    throw names.refusal(
      'random() gives another result each time, and a rule must give the same on every replica',
    );
  if (!known)
    throw names.refusal(
      `the function ${name}() is not translated${suggestion(name, Object.keys(FUNCTIONS))}`,
    );
  const { arity = Math.max(given.length, 1), takesNull = [], translate } = known;
  if (given.length !== arity)
    throw names.refusal(`${name}() takes ${counted(arity, 'argument')}, not ${given.length}`);

  const needsValue = (at: number): boolean => takesNull !== 'all' && !takesNull.includes(at);
  const term = (at: number): Term => {
    const one = given[at];
    if (typeof one !== 'object')
      throw names.refusal(`argument ${at + 1} of ${name}() must be a value, without &`);
    // Reading it where it is null is an error too, and reads better than the test.
    return needsValue(at) && one.optional ? assumed(one) : one;
  };
  const ofItem = (at: number): OfItem => {
    const one = given[at];
    if (typeof one !== 'function')
      throw names.refusal(`argument ${at + 1} of ${name}() must be an expression, as in &name`);
    return one;
  };
  const terms = given.flatMap((one, at) => (typeof one === 'object' ? [term(at)] : []));
  const result = translate({ term, ofItem, terms, names, value: (at) => term(at).value });
  const needs = given.flatMap((one, at) =>
    typeof one === 'object' ? [one.valid ?? TRUE, needsValue(at) ? one.present : TRUE] : [],
  );
  return { ...result, valid: and(...needs) };
}
