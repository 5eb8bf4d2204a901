import { fail, type Meter } from '../meter.js';
import {
  celKindOf,
  isBox,
  isCelList,
  isCelMap,
  keysOf,
  lift,
  NONE,
  Optional,
  type List,
  type Val,
} from '../values.js';
import { define, type Overload } from './overload.js';
import { YEAR_1 } from './time.js';

function isZero(value: Val, meter: Meter): boolean {
  if (isCelList(value)) return value.length === 0;
  if (isCelMap(value)) return keysOf(value, meter).length === 0;
  if (!isBox(value)) return !value;
  if (value.kind === 'timestamp') return value.value === YEAR_1;
  return value.kind === 'double' ? value.value === 0 : !value.value;
}

const itemAt = (list: List, at: number): Optional =>
  list.length > 0 ? new Optional(lift(list.at(at))) : NONE;

function unwrap(list: List, meter: Meter): List {
  meter.spend(2 * list.length);
  return list
    .map((item) =>
      item instanceof Optional
        ? item.value
        : fail(`expected optionals to unwrap, but the list holds ${celKindOf(lift(item))}`),
    )
    .filter((value) => value !== undefined);
}

export const OPTIONALS: readonly Overload[] = [
  define('optional.none', [], 'optional', () => NONE),
  define('optional.of', ['dyn'], 'optional', (value) => new Optional(value)),
  define('optional.ofNonZeroValue', ['dyn'], 'optional', (value, meter) =>
    isZero(value, meter) ? NONE : new Optional(value),
  ),
  define('.hasValue', ['optional'], 'bool', ({ value }) => value !== undefined),
  define('.value', ['optional'], 'dyn', ({ value }) =>
    value === undefined ? fail('value() of an empty optional; use orValue(), or test hasValue()') : value,
  ),
  ...['optional.unwrap', '.unwrapOpt'].map((name) => define(name, ['list'], 'list', unwrap)),
  define('.first', ['list'], 'optional', (list) => itemAt(list, 0)),
  define('.last', ['list'], 'optional', (list) => itemAt(list, -1)),
];
