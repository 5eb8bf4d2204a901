import type { Value } from '../util/json.js';

const TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d))?$/;
const DURATION = /^(0|(\d{1,20}(\.\d{1,20})?(ms|s|m|h)){1,8})$/;
const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** In milliseconds since 1970: a time as Kubernetes writes one, or the start of a day in UTC. */
export function parseTime(value: Value): number | undefined {
  const [text, day = ''] = (typeof value === 'string' && TIME.exec(value)) || [];
  // Date.parse takes 30 February for a day in March.
  if (text === undefined || (new Date(day).toJSON() as string | null)?.startsWith(day) !== true)
    return undefined;
  const time = Date.parse(text);
  return Number.isNaN(time) ? undefined : time;
}

/** To the second, as Kubernetes does. */
export const formatTime = (time: number): string => `${new Date(time).toISOString().slice(0, 19)}Z`;

/** Of a duration such as `90s` or `1h30m`. */
export function millisecondsOf(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  const parts = [...text.matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return parts.reduce((total, [, amount, unit = '']) => total + Number(amount) * (UNITS[unit] ?? 0), 0);
}

/** As Go reads one: it may have a sign, and units below a millisecond. */
export const isGoDuration = (text: string): boolean =>
  millisecondsOf(text.replace(/^[+-]/, '').replace(/[nuµ]s/g, 'ms')) !== undefined;

/** As in `1h5m` or `42s`. */
export function formatSeconds(seconds: number): string {
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  return (
    Object.entries(parts)
      .flatMap(([unit, amount]) => (amount > 0 ? `${amount}${unit}` : []))
      .join('') || '0s'
  );
}
