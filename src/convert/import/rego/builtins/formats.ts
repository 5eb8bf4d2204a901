// The built-ins for versions, addresses, times and encoded text.
import { timeLayout } from '../../../../expression/cel/rego/times.js';
import { cel } from '../../../cel-printer.js';
import type { CelOperation, Expr } from '../model/expr.js';
import { BOOL, conjunction, constantOf, disjunction, isOfType, NO_VALUE, textIn } from '../model/logic.js';
import { celOperation, INTEGER, method, NOW_IN_NANOSECONDS } from '../model/operations.js';
import type { Clause } from '../model/queries.js';
import {
  ANY_JSON,
  COLLECTION,
  collectionType,
  recordType,
  required,
  T,
  TEXT,
  unionType,
  type ValueType,
} from '../model/types.js';
import { applied, has, regoOperation, rootNamed, writtenItems } from '../model/values.js';
import { RegoProblem } from '../syntax/tree.js';
import {
  always,
  builtin,
  computedBy,
  guarded,
  sameInCel,
  TWO_STRINGS,
  type Builtin,
  type Builtins,
} from './builtin.js';
import { CONTAINS_TEXT } from './text.js';

const { ANY, STRING, INT, ARRAY } = T;

const JSON_OF = regoOperation('json_unmarshal', ANY_JSON, 'partial');
const YAML_OF = regoOperation('yaml_unmarshal', ANY_JSON, 'partial');
const RANGE_OF = regoOperation('cidr', TEXT, 'partial');
const CONTAINS_RANGE = method('containsCIDR', BOOL);
const DECODED = regoOperation('base64_decode', TEXT, 'partial');
const VERSION = regoOperation('semver', TEXT, 'partial');
const VERSION_ORDER = method('compareTo', INTEGER);
const TIME_IN_LAYOUT = regoOperation('time_parse_ns', INTEGER, 'partial');
const TIME_AS_TEXT = regoOperation('time_format', TEXT);
/** Nanoseconds, alone or with the name of a zone. */
const MOMENT = T.NUMBER | ARRAY;

const integers = (length: number): ValueType =>
  recordType(
    ARRAY,
    Array.from({ length }, (_, at) => [at, required(INTEGER)]),
  );

const pairsOfKeys = (...sides: ValueType[]): ValueType =>
  collectionType(
    T.SET,
    recordType(
      ARRAY,
      sides.map((side, at) => [at, required(unionType([ANY_JSON, side.child()]))]),
    ),
  );

const isValidFor = (parser: CelOperation): Builtin =>
  always([ANY], (text) => conjunction(isOfType(text, STRING), has(applied(parser, text))));

function rangesOf(out: Clause[], outer: Expr, inner: Expr): [Expr, Expr] {
  out.push(applied(CONTAINS_TEXT, outer, constantOf('/')));
  return [guarded(out, RANGE_OF, outer), guarded(out, RANGE_OF, inner)];
}

function checkedLayout(layout: Expr, name: string): Expr {
  if (timeLayout(textIn(layout) ?? '')) return layout;
  throw new RegoProblem(
    `the layout of ${name} must be written out, with no other parts than those of 2006-01-02T15:04:05Z07:00`,
  );
}

const timeIn = (out: Clause[], layout: Expr, text: Expr): Expr =>
  guarded(out, TIME_IN_LAYOUT, checkedLayout(layout, 'time.parse_ns'), text);

function timeAsText(out: Clause[], moment: Expr): Expr {
  const [time = NO_VALUE, zone = constantOf(''), layout = constantOf('')] = writtenItems(moment) ?? [moment];
  if (time.type.bits & ARRAY && time === moment)
    throw new RegoProblem('give time.format a number, or a list that is written out');
  if (!['', 'UTC'].includes(textIn(zone) ?? '?'))
    throw new RegoProblem('time.format is translated only for the zone UTC');
  out.push(isOfType(time, INT));
  const given = textIn(layout) === '' ? constantOf('RFC3339Nano') : layout;
  return applied(TIME_AS_TEXT, time, checkedLayout(given, 'time.format'));
}

export const FORMAT_BUILTINS: Builtins = {
  ...sameInCel({
    'time.parse_duration_ns': [[STRING], INTEGER, 'partial'],
    'time.date': [[MOMENT], integers(3), 'partial'],
    'time.clock': [[MOMENT], integers(3), 'partial'],
    'time.weekday': [[MOMENT], TEXT, 'partial'],
    'time.diff': [[MOMENT, MOMENT], integers(6), 'partial'],
    'time.add_date': [[MOMENT, INT, INT, INT], INTEGER, 'partial'],
    'json.marshal': [[ANY], TEXT],
    'hex.encode': [[STRING], TEXT],
    'hex.decode': [[STRING], TEXT, 'partial'],
    'base64url.encode': [[STRING], TEXT],
    'base64url.encode_no_pad': [[STRING], TEXT],
    'base64url.decode': [[STRING], TEXT, 'partial'],
    'urlquery.encode': [[STRING], TEXT],
    'urlquery.decode': [[STRING], TEXT, 'partial'],
    'net.cidr_contains_matches': [[STRING | COLLECTION, STRING | COLLECTION], pairsOfKeys, 'partial'],
    'crypto.md5': [[STRING], TEXT],
    'crypto.sha1': [[STRING], TEXT],
    'crypto.sha256': [[STRING], TEXT],
  }),
  'time.parse_ns': builtin(TWO_STRINGS, timeIn),
  'time.parse_rfc3339_ns': builtin([STRING], (out, text) => timeIn(out, constantOf('RFC3339'), text)),
  'time.format': builtin([MOMENT], timeAsText),
  'time.now_ns': always([], () => applied(NOW_IN_NANOSECONDS, rootNamed('now', TEXT))),
  'semver.is_valid': isValidFor(VERSION),
  'semver.compare': builtin(TWO_STRINGS, (out, ...texts) =>
    applied(VERSION_ORDER, ...texts.map((text) => guarded(out, VERSION, text))),
  ),
  'net.cidr_is_valid': always([ANY], (text) =>
    conjunction(
      isOfType(text, STRING),
      applied(CONTAINS_TEXT, text, constantOf('/')),
      has(applied(RANGE_OF, text)),
    ),
  ),
  'net.cidr_contains': builtin(TWO_STRINGS, (out, outer, inner) =>
    applied(CONTAINS_RANGE, ...rangesOf(out, outer, inner)),
  ),
  'net.cidr_intersects': builtin(TWO_STRINGS, (out, left, right) => {
    out.push(applied(CONTAINS_TEXT, right, constantOf('/')));
    const [one, other] = rangesOf(out, left, right);
    return disjunction(applied(CONTAINS_RANGE, one, other), applied(CONTAINS_RANGE, other, one));
  }),
  'json.is_valid': isValidFor(JSON_OF),
  'json.unmarshal': computedBy([STRING], JSON_OF),
  'yaml.is_valid': isValidFor(YAML_OF),
  'yaml.unmarshal': computedBy([STRING], YAML_OF),
  'base64.is_valid': isValidFor(DECODED),
  'base64.decode': computedBy([STRING], DECODED),
  'base64.encode': computedBy(
    [STRING],
    celOperation('base64', TEXT, (text) => cel`base64.encode(bytes(${text}))`),
  ),
};
