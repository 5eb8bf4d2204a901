import { order } from '../compare.js';
import { fail, quoteText, type Meter } from '../meter.js';
import { Box, int } from '../values.js';
import { define, type Overload } from './overload.js';

const STEPS_PER_VERSION = 30;
const VERSION = /^(\d+)\.(\d+)\.(\d+)(?:-([\da-z.-]+))?(?:\+([\da-z.-]+))?$/i;
const DIGITS = /^\d+$/;

const isNumber = (text: string): boolean => /^(?:0|[1-9]\d{0,19})$/.test(text) && BigInt(text) < 2n ** 64n;

/** Drops a `v` and leading zeros, and fills in a missing minor or patch number. */
function normalized(text: string): string {
  const [major = '', minor = '0', patch = '0', ...rest] = text.replace(/^v/, '').split('.');
  const trimmed = [major, minor, patch].map((part) =>
    part.length > 1 ? part.replace(/^0+/, '').replace(/^(?!\d)/, '0') : part,
  );
  return [...trimmed, ...rest].join('.');
}

/** Its value leaves out the build, which has no part in comparisons. */
function versionOf(written: string, normalize: boolean, meter: Meter): Box<'semver'> | undefined {
  meter.spend(STEPS_PER_VERSION + written.length);
  const text = normalize ? normalized(written) : written;
  const [, major = '', minor = '', patch = '', prerelease, build] = VERSION.exec(text) ?? [];
  const isValid =
    [major, minor, patch].every(isNumber) &&
    !prerelease?.split('.').some((part) => part === '' || (DIGITS.test(part) && !isNumber(part))) &&
    !build?.split('.').includes('');
  return isValid ? new Box('semver', text.replace(/\+.*/, ''), text) : undefined;
}

const parse = (text: string, normalize: boolean, meter: Meter): Box<'semver'> =>
  versionOf(text, normalize, meter) ??
  fail(
    `${quoteText(text)} is not a version such as 1.2.3${normalize ? '' : '; semver(text, true) also takes v1.2'}`,
  );

function partsOf({ value }: Box<'semver'>, meter: Meter): { numbers: string[]; prerelease: string[] } {
  meter.spend(STEPS_PER_VERSION + value.length);
  const [, major = '', minor = '', patch = '', prerelease] = VERSION.exec(value) ?? [];
  return { numbers: [major, minor, patch], prerelease: prerelease?.split('.') ?? [] };
}

/** Numbers come before words, and a list before a longer one that begins with it. */
function orderParts(left: readonly string[], right: readonly string[]): number {
  const at = left.findIndex((part, index) => part !== right[index]);
  const [one, other] = [left[at], right[at]];
  if (one === undefined || other === undefined) return order(left.length, right.length);
  if (DIGITS.test(one)) return DIGITS.test(other) ? order(BigInt(one), BigInt(other)) : -1;
  return DIGITS.test(other) || one > other ? 1 : -1;
}

function orderVersions(left: Box<'semver'>, right: Box<'semver'>, meter: Meter): number {
  const [one, other] = [partsOf(left, meter), partsOf(right, meter)];
  return (
    orderParts(one.numbers, other.numbers) ||
    order(Number(one.prerelease.length === 0), Number(other.prerelease.length === 0)) ||
    orderParts(one.prerelease, other.prerelease)
  );
}

const PAIR = ['semver', 'semver'] as const;

export const SEMVER: readonly Overload[] = [
  define('semver', ['string'], 'semver', (text, meter) => parse(text, false, meter)),
  define('semver', ['string', 'bool'], 'semver', parse),
  define('isSemver', ['string'], 'bool', (text, meter) => versionOf(text, false, meter) !== undefined),
  define(
    'isSemver',
    ['string', 'bool'],
    'bool',
    (text, normalize, meter) => versionOf(text, normalize, meter) !== undefined,
  ),
  ...['.major', '.minor', '.patch'].map((name, at) =>
    define(name, ['semver'], 'int', (version, meter) =>
      int(BigInt(partsOf(version, meter).numbers[at] ?? 0)),
    ),
  ),
  define('.isLessThan', PAIR, 'bool', (left, right, meter) => orderVersions(left, right, meter) < 0),
  define('.isGreaterThan', PAIR, 'bool', (left, right, meter) => orderVersions(left, right, meter) > 0),
  define('.compareTo', PAIR, 'int', (left, right, meter) => BigInt(orderVersions(left, right, meter))),
];
