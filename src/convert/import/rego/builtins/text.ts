// The built-ins for strings and patterns.
import { FORMAT_VERB } from '../../../../expression/cel/rego/sprintf.js';
import { binary, cel, conditional, raw } from '../../../cel-printer.js';
import type { CelOperation, Expr } from '../model/expr.js';
import {
  BOOL,
  choose,
  conjunction,
  constantOf,
  equal,
  isOfType,
  negate,
  NO_VALUE,
  textIn,
} from '../model/logic.js';
import {
  allAreOfType,
  celOperation,
  eachEntry,
  ENDS_WITH,
  INTEGER,
  MATCHES,
  method,
  SINGLE,
  SPRINTF,
  STARTS_WITH,
  STRING_OF,
} from '../model/operations.js';
import { ifPresent, valueOfQuery } from '../model/outcomes.js';
import { holds, queriesOf, type Clause } from '../model/queries.js';
import { collectionType, T, TEXT } from '../model/types.js';
import { applied, arrayOf, joinText, regoOperation, writtenItems } from '../model/values.js';
import {
  always,
  builtin,
  computedBy,
  guarded,
  LIST,
  sameInCel,
  TEXT_LIST,
  TWO_STRINGS,
  type Builtin,
  type Builtins,
} from './builtin.js';

const { ANY, STRING, INT, ARRAY, OBJECT } = T;

export const CONTAINS_TEXT = method('contains', BOOL);
const IS_PATTERN = regoOperation('regex_is_valid', BOOL);
const GLOB_AS_REGEX = regoOperation('glob_as_regex', TEXT, 'partial');
const TEMPLATE_AS_REGEX = regoOperation('template_as_regex', TEXT, 'partial');
const INDEX_OF = method('indexOf', INTEGER);
const SPLIT = method('split', TEXT_LIST);
const JOIN = method('join', TEXT);

/** `at` is where the pattern is among the arguments. */
const withPattern = (at: number, params: readonly number[], apply: (...args: Expr[]) => Expr): Builtin =>
  builtin(params, (out, ...args) => {
    out.push(applied(IS_PATTERN, args[at] ?? NO_VALUE));
    return apply(...args);
  });

const running =
  (operation: CelOperation) =>
  (...args: Expr[]): Expr =>
    applied(operation, ...args);

const REGEX_MATCH = withPattern(0, [STRING, STRING], (pattern, text) => applied(MATCHES, text, pattern));
const FIND_ALL = method('findAll', TEXT_LIST);

function shownAs(verb: string, value: Expr): Expr {
  if (value.type.bits === STRING && verb !== 'd') return value;
  if (value.type.bits === INT && verb !== 's') return applied(STRING_OF, value);
  return applied(SPRINTF, constantOf(`%${verb}`), arrayOf([value]));
}

/** Taken apart where that is simple, so that a message can be a template. */
function formatted(format: Expr, values: Expr): Expr {
  const [text = '', items] = [textIn(format), writtenItems(values)];
  const verbs = [...text.matchAll(FORMAT_VERB)].map(([verb]) => verb).filter((verb) => verb !== '%%');
  if (!text || items?.length !== verbs.length || !verbs.every((verb) => /^%[vsd]$/.test(verb)))
    return applied(SPRINTF, format, values);
  const rest = [...items];
  return joinText(
    text.split(/(%.)/).map((part, at) => {
      if (at % 2 === 0 || part === '%%') return constantOf(at % 2 === 0 ? part : '%');
      return shownAs(part.charAt(1), rest.shift() ?? NO_VALUE);
    }),
  );
}

/** The parts of a template string are text, or the values that an expression has. */
function interpolated(parts: Expr): Expr {
  const textOf = (values: Expr): Expr => {
    const [query, other] = queriesOf(values);
    const { test, value } = query && !other ? valueOfQuery(query) : ifPresent(applied(SINGLE, values));
    return choose(test, shownAs('v', value), constantOf('<undefined>'));
  };
  return joinText(
    (writtenItems(parts) ?? []).map((part) => (part.type.bits === STRING ? part : textOf(part))),
  );
}

function joinedBy(out: Clause[], separator: Expr, texts: Expr): Expr {
  const items = writtenItems(texts);
  out.push(items ? conjunction(...items.map((item) => isOfType(item, STRING))) : allAreOfType(texts, STRING));
  return items
    ? joinText(items.flatMap((item, at) => (at > 0 ? [separator, item] : [item])))
    : applied(JOIN, texts, separator);
}

/** Either side is a string, or a collection of them. */
const anyMatch = (operation: CelOperation): Builtin =>
  builtin([STRING | LIST, STRING | LIST], (out, ...sides) => {
    const clauses: Clause[] = [];
    const texts = sides.map((side, at) => {
      if (side.type.bits === STRING) return side;
      const list = side.type.bits & STRING ? choose(isOfType(side, STRING), arrayOf([side]), side) : side;
      out.push(allAreOfType(list, STRING));
      return eachEntry(list, clauses, at === 0 ? 'text' : 'part')[1];
    });
    return holds([...clauses, applied(operation, ...texts)]);
  });

export const TEXT_BUILTINS: Builtins = {
  ...sameInCel({
    lower: [[STRING], TEXT],
    upper: [[STRING], TEXT],
    trim: [[STRING, STRING], TEXT],
    trim_left: [[STRING, STRING], TEXT],
    trim_right: [[STRING, STRING], TEXT],
    trim_prefix: [[STRING, STRING], TEXT],
    trim_suffix: [[STRING, STRING], TEXT],
    substring: [[STRING, INT, INT], TEXT, 'partial'],
    'strings.replace_n': [[OBJECT, STRING], TEXT, 'partial'],
    indexof_n: [TWO_STRINGS, collectionType(ARRAY, INTEGER), 'partial'],
    'glob.quote_meta': [[STRING], TEXT],
  }),
  startswith: computedBy(TWO_STRINGS, STARTS_WITH),
  endswith: computedBy(TWO_STRINGS, ENDS_WITH),
  contains: computedBy(TWO_STRINGS, CONTAINS_TEXT),
  split: computedBy(TWO_STRINGS, SPLIT),
  replace: computedBy([STRING, STRING, STRING], method('replace', TEXT)),
  trim_space: computedBy(
    [STRING],
    celOperation('trimSpace', TEXT, (text) => cel`${text}.trim()`),
  ),
  'strings.reverse': computedBy([STRING], method('reverse', TEXT)),
  'strings.count': computedBy(
    TWO_STRINGS,
    celOperation('countText', INTEGER, (text, part) =>
      conditional(
        binary(part, '==', raw("''")),
        binary(cel`size(${text})`, '+', raw('1')),
        binary(cel`size(${text}.split(${part}))`, '-', raw('1')),
      ),
    ),
  ),
  indexof: builtin(TWO_STRINGS, (out, text, part) => {
    out.push(negate(equal(part, constantOf(''))));
    return applied(INDEX_OF, text, part);
  }),
  concat: builtin([STRING, LIST], joinedBy),
  $: always([ARRAY], interpolated),
  sprintf: always([STRING, ARRAY], formatted),
  'strings.any_prefix_match': anyMatch(STARTS_WITH),
  'strings.any_suffix_match': anyMatch(ENDS_WITH),

  'regex.match': REGEX_MATCH,
  'regex.template_match': builtin([STRING, STRING, STRING, STRING], (out, template, text, open, close) =>
    applied(MATCHES, text, guarded(out, TEMPLATE_AS_REGEX, template, open, close)),
  ),
  'regex.is_valid': always([ANY], (pattern) =>
    conjunction(isOfType(pattern, STRING), applied(IS_PATTERN, pattern)),
  ),
  'regex.split': withPattern(0, TWO_STRINGS, running(regoOperation('regex_split', TEXT_LIST))),
  'regex.replace': withPattern(1, [STRING, STRING, STRING], running(regoOperation('regex_replace', TEXT))),
  'regex.find_n': withPattern(0, [STRING, STRING, INT], (pattern, text, most) =>
    applied(FIND_ALL, text, pattern, most),
  ),
  'regex.find_all_string_submatch_n': withPattern(
    0,
    [STRING, STRING, INT],
    running(regoOperation('regex_find_all_string_submatch_n', collectionType(ARRAY, TEXT_LIST))),
  ),
  'glob.match': builtin([STRING, ARRAY | T.NULL, STRING], (out, glob, delimiters, text) =>
    applied(MATCHES, text, guarded(out, GLOB_AS_REGEX, glob, delimiters)),
  ),
};
