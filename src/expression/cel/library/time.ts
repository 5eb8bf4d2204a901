import { formatQuantity } from '../../../k8s/quantity.js';
import { fail, quoteText, type Meter } from '../meter.js';
import { Box, int } from '../values.js';
import { define, defineParser, type Overload } from './overload.js';

const MILLISECOND = 1_000_000n;
const SECOND = 1000n * MILLISECOND;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
export const YEAR_1 = -62_135_596_800n * SECOND;
const YEAR_10000 = 253_402_300_800n * SECOND;
const MILLISECONDS_A_DAY = 86_400_000;

const UNITS: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: MILLISECOND,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
};
const DURATION_PART = /(?=\.?\d)(\d*)(?:\.(\d*))?(ns|us|µs|μs|ms|s|m|h)/g;
const LONGEST_DURATION = 100;
const TIMESTAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/;

export const duration = (nanoseconds: bigint): Box<'duration'> => new Box('duration', int(nanoseconds));

const timestamp = (nanoseconds: bigint, zone?: string): Box<'timestamp'> =>
  nanoseconds >= YEAR_1 && nanoseconds < YEAR_10000
    ? new Box('timestamp', nanoseconds, zone)
    : fail('timestamp overflow');

/** To the second, as paths have it. */
export const timestampAt = (milliseconds: number): Box<'timestamp'> =>
  timestamp(BigInt(Math.floor(milliseconds / 1000)) * SECOND);

function parseDuration(text: string): Box<'duration'> {
  const body = text.replace(/^[+-]/, '');
  if (
    body !== '0' &&
    (body === '' || body.length > LONGEST_DURATION || body.replace(DURATION_PART, '') !== '')
  )
    fail(`${quoteText(text)} is not a duration, such as 90s or 1h30m`);
  let total = 0n;
  for (const [, whole = '', fraction = '', unit = ''] of body.matchAll(DURATION_PART)) {
    total += (BigInt(whole + fraction) * (UNITS[unit] ?? 0n)) / 10n ** BigInt(fraction.length);
  }
  return duration(text.startsWith('-') ? -total : total);
}

function parseTimestamp(text: string): Box<'timestamp'> {
  const [, local = '', fraction = '', zone = ''] = TIMESTAMP.exec(text) ?? [];
  const milliseconds = Date.parse(local + zone);
  // Date.parse takes 30 February for a day in March.
  if (Number.isNaN(milliseconds) || !new Date(`${local}Z`).toISOString().startsWith(local))
    fail(`${quoteText(text)} is not a timestamp, such as 2030-01-31T12:00:00Z`);
  return timestamp(BigInt(milliseconds) * MILLISECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0')), zone);
}

/** Counted from year 1, so that division rounds down before 1970 too. */
const wholeUnits = (nanoseconds: bigint, unit: bigint): bigint =>
  (nanoseconds - YEAR_1) / unit + YEAR_1 / unit;

const dateOf = (nanoseconds: bigint): Date => new Date(Number(wholeUnits(nanoseconds, MILLISECOND)));

// A quantity, too, is a count of billionths.
export const formatDuration = (nanoseconds: bigint): string => `${formatQuantity(nanoseconds)}s`;

export function formatTimestamp(nanoseconds: bigint, zone = 'Z'): string {
  const ahead = BigInt(-Date.parse(`1970-01-01T00:00:00${zone}`)) * MILLISECOND;
  const fraction = formatQuantity((nanoseconds - YEAR_1) % SECOND).slice(1);
  return `${dateOf(nanoseconds + ahead)
    .toISOString()
    .slice(0, -5)}${fraction}${ahead === 0n ? 'Z' : zone}`;
}

const OFFSET = /^([+-]?)(\d\d?):(\d\d)(?::(\d\d))?$/;
const STEPS_PER_ZONE = 200;
/** Only an unknown zone is sought again. A known one costs the same each time: cost must not depend on history. */
const STEPS_PER_UNKNOWN_ZONE = 10_000;
/** By name in lower case, so there are no more than there are zones. */
const zones = new Map<string, Intl.DateTimeFormat>();

function offsetIn(zone: string, date: Date, meter: Meter): string {
  const timeZone = zone.toLowerCase() || 'utc';
  let format = zones.get(timeZone);
  meter.spend(STEPS_PER_ZONE);
  try {
    format ??= new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    meter.spend(STEPS_PER_UNKNOWN_ZONE);
    fail(`${quoteText(zone)} is not a time zone, such as Europe/Paris or -08:00`);
  }
  zones.set(timeZone, format);
  return format.format(date).split('GMT')[1] ?? '';
}

/** The date whose parts in UTC are those of the timestamp in a zone. */
function dateIn(nanoseconds: bigint, zone: string, meter: Meter): Date {
  const date = dateOf(nanoseconds);
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    OFFSET.exec(zone) ?? OFFSET.exec(offsetIn(zone, date, meter)) ?? [];
  const offset = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return new Date(date.getTime() + (sign === '-' ? -offset : offset));
}

const DATE_PARTS: Record<string, (date: Date) => number> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / MILLISECONDS_A_DAY,
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

const DURATION_TOTALS = {
  getHours: HOUR,
  getMinutes: MINUTE,
  getSeconds: SECOND,
  getMilliseconds: MILLISECOND,
};

export const TIME: readonly Overload[] = [
  defineParser('duration', 'duration', parseDuration),
  defineParser('timestamp', 'timestamp', parseTimestamp),
  define('timestamp', ['int'], 'timestamp', (seconds) => timestamp(seconds * SECOND)),
  define('int', ['timestamp'], 'int', ({ value }) => wholeUnits(value, SECOND)),
  define('+', ['duration', 'duration'], 'duration', (left, right) => duration(left.value + right.value)),
  define('+', ['timestamp', 'duration'], 'timestamp', (left, right) =>
    timestamp(left.value + right.value, left.text),
  ),
  define('+', ['duration', 'timestamp'], 'timestamp', (left, right) =>
    timestamp(left.value + right.value, right.text),
  ),
  define('-', ['duration', 'duration'], 'duration', (left, right) => duration(left.value - right.value)),
  define('-', ['timestamp', 'duration'], 'timestamp', (left, right) =>
    timestamp(left.value - right.value, left.text),
  ),
  define('-', ['timestamp', 'timestamp'], 'duration', (left, right) => duration(left.value - right.value)),
  ...Object.entries(DATE_PARTS).flatMap(([name, part]) => [
    define(`.${name}`, ['timestamp'], 'int', ({ value }) => BigInt(part(dateOf(value)))),
    define(`.${name}`, ['timestamp', 'string'], 'int', ({ value }, zone, meter) =>
      BigInt(part(dateIn(value, zone, meter))),
    ),
  ]),
  ...Object.entries(DURATION_TOTALS).map(([name, unit]) =>
    define(`.${name}`, ['duration'], 'int', ({ value }) => value / unit),
  ),
];
