// Rego's times are nanoseconds since 1970, in 64 bits.
import { define, type Overload } from '../library/overload.js';
import { TIME } from '../library/time.js';
import { fail, type Meter } from '../meter.js';
import { Box, INT_LIMIT, isCelList, lift, type Val } from '../values.js';
import { borrowed, definePartial, unboxed } from './define.js';

const [timestamp, duration] = [borrowed(TIME, 'timestamp'), borrowed(TIME, 'duration')];

const STEPS_PER_LAYOUT = 50;
const SECOND = 1_000_000_000n;
const DAY = 86_400n * SECOND;
const HOURS_IN: Partial<Record<string, number>> = { d: 24, w: 7 * 24, y: 365 * 24 };
const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];

const inRange = (time: bigint | string | undefined): bigint | undefined =>
  typeof time === 'bigint' && time >= -INT_LIMIT && time < INT_LIMIT ? time : undefined;

/** Go writes a layout as one particular moment would look in it. */
const LAYOUT_PARTS = new Map([
  ['2006', '(?<year>\\d{4})'],
  ['01', '(?<month>\\d\\d)'],
  ['02', '(?<day>\\d\\d)'],
  ['15', '(?<hour>\\d\\d?)'],
  ['04', '(?<minute>\\d\\d)'],
  ['05', '(?<second>\\d\\d(?:\\.\\d+)?)'],
  ['Z07:00', '(?<zone>Z|[+-]\\d\\d:\\d\\d)'],
  [' ', ' +'],
  ['.', '\\.'],
  ...Array.from('-/:TZ', (char) => [char, char] as const),
]);

const partsOfLayout = (layout: string): string[] =>
  (/^RFC3339(Nano)?$/.test(layout) ? '2006-01-02T15:04:05Z07:00' : layout).match(
    /2006|Z07:00|\d\d| +|[^]/g,
  ) ?? [];

/** Undefined if the layout has a part that isn't translated. */
export function timeLayout(layout: string): RegExp | undefined {
  const parts = partsOfLayout(layout);
  const fields = parts.filter((part) => part.length > 1);
  if (!fields.includes('2006') || new Set(fields).size < fields.length) return undefined;
  const patterns = parts.map((part) => LAYOUT_PARTS.get(part));
  return patterns.includes(undefined) ? undefined : new RegExp(`^${patterns.join('')}$`);
}

function parseTime(layout: string, text: string, meter: Meter): bigint | undefined {
  meter.spend(STEPS_PER_LAYOUT + layout.length);
  const pattern = timeLayout(layout) ?? fail('expected a layout such as 2006-01-02T15:04:05Z07:00');
  const {
    year = '',
    month = '01',
    day = '01',
    hour = '00',
    minute = '00',
    second = '00',
    zone = 'Z',
  } = pattern.exec(text)?.groups ?? {};
  const written = `${year}-${month}-${day}T${hour.padStart(2, '0')}:${minute}:${second}${zone}`;
  return inRange(unboxed(timestamp([written], meter)));
}

/** Unlike Go, OPA knows days, weeks and years. */
function parseDuration(text: string, meter: Meter): bigint | undefined {
  meter.spend(text.length);
  const inHours = text.replace(/([\d.]+)([dwy]?)/g, (part, amount: string, unit: string) =>
    unit ? `${Number(amount) * (HOURS_IN[unit] ?? NaN)}h` : part,
  );
  return inRange(unboxed(duration([inHours], meter)));
}

/** Reads parts of a moment, which is nanoseconds or `[nanoseconds, zone]`. */
function reading(...getters: readonly string[]): (moment: Val, meter: Meter) => number[] | undefined {
  const readers = getters.map((name) => borrowed(TIME, `.${name}`, 'timestamp,string'));
  return (moment, meter) => {
    const [time, zone = ''] = isCelList(moment) ? moment.map(lift) : [moment];
    if (typeof time !== 'bigint' || typeof zone !== 'string') return undefined;
    // OPA's image has no zone of its own.
    const name = ['', 'UTC', 'Local'].includes(zone) ? '00:00' : zone;
    const parts = readers.map((read) => read([new Box('timestamp', time), name], meter));
    return parts.includes(undefined) ? undefined : parts.map(Number);
  };
}

const dateParts = reading('getFullYear', 'getMonth', 'getDate');
const clockParts = reading('getHours', 'getMinutes', 'getSeconds');
const weekday = reading('getDayOfWeek');

function addDate(time: Val, years: bigint, months: bigint, days: bigint, meter: Meter): bigint | undefined {
  if (isCelList(time)) fail('time.add_date with a time zone is not translated');
  const [year, month = 0, day = 0] = dateParts(time, meter) ?? [];
  if (typeof time !== 'bigint' || year === undefined) return undefined;
  const later = new Date(0).setUTCFullYear(year + Number(years), month + Number(months), day + Number(days));
  return Number.isNaN(later) ? undefined : inRange(BigInt(later) * 1_000_000n + (((time % DAY) + DAY) % DAY));
}

const allParts = reading('getFullYear', 'getMonth', 'getDate', 'getHours', 'getMinutes', 'getSeconds');

const timeOf = (moment: Val): Val => (isCelList(moment) ? lift(moment[0]) : moment);

/** From years down to seconds, on the calendar of the first moment's zone. A month is as long as the earlier one's. */
function difference(first: Val, second: Val, meter: Meter): number[] | undefined {
  const [one, other] = [timeOf(first), timeOf(second)];
  if (typeof one !== 'bigint' || typeof other !== 'bigint' || !weekday(second, meter)) return undefined;
  const zone = isCelList(first) ? first.slice(1, 2) : [];
  const [from, to] = (one > other ? [other, one] : [one, other]).map((time) =>
    allParts([time, ...zone], meter),
  );
  if (!from || !to) return undefined;
  const [year = 0, month = 0] = from;
  const sizes = [0, 12, new Date(Date.UTC(year, month + 1, 0)).getUTCDate(), 24, 60, 60];
  let borrow = 0;
  return sizes.reduceRight<number[]>((smaller, size, at) => {
    const part = (to[at] ?? 0) - (from[at] ?? 0) - borrow;
    borrow = Number(part < 0);
    return [part + borrow * size, ...smaller];
  }, []);
}

/** In UTC. `layout` has only the parts of `LAYOUT_PARTS`. */
function formatTime(time: bigint, layout: string, meter: Meter): string {
  meter.spend(STEPS_PER_LAYOUT + layout.length);
  const nanoseconds = ((time % SECOND) + SECOND) % SECOND;
  const written = new Date(Number((time - nanoseconds) / SECOND) * 1000).toISOString().split(/\D/);
  const fraction =
    layout === 'RFC3339Nano' ? `.${String(nanoseconds).padStart(9, '0')}`.replace(/\.?0*$/, '') : '';
  const fields = [...LAYOUT_PARTS.keys()].slice(0, 6);
  return partsOfLayout(layout)
    .map((part) => (part === 'Z07:00' ? `${fraction}Z` : (written[fields.indexOf(part)] ?? part)))
    .join('');
}

export const REGO_TIMES: readonly Overload[] = [
  definePartial('time_parse_ns', ['string', 'string'], parseTime),
  definePartial('time_parse_duration_ns', ['string'], parseDuration),
  // CEL counts months from 0.
  definePartial('time_date', ['dyn'], (moment, meter) =>
    dateParts(moment, meter)?.map((part, at) => (at === 1 ? part + 1 : part)),
  ),
  definePartial('time_clock', ['dyn'], clockParts),
  definePartial('time_weekday', ['dyn'], (moment, meter) => WEEKDAYS[weekday(moment, meter)?.[0] ?? -1]),
  definePartial('time_diff', ['dyn', 'dyn'], difference),
  define('rego.time_format', ['int', 'string'], 'string', formatTime),
  definePartial('time_add_date', ['dyn', 'int', 'int', 'int'], addDate),
];
