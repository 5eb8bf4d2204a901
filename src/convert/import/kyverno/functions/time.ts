// Kyverno's functions on times, which are RFC 3339 strings.
import { and, binary, cel, conditional, literal, raw, type CelExpr } from '../../../cel-printer.js';
import { celList, type Term } from '../expressions/term.js';
import { taking, textResult, booleanResult, type Call, type JmesFunction } from './call.js';

const time = (expr: CelExpr): CelExpr => cel`timestamp(${expr})`;

/** In whole seconds, as Kyverno's is. */
const NOW = raw('timestamp(int(now))');

const between = (from: CelExpr, to: CelExpr): Term => textResult(cel`string(${binary(to, '-', time(from))})`);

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
  return textResult(cel`${celList(parts.map((part) => cel`string(${at}.${part})`))}.join(' ')`);
}

export const TIME_FUNCTIONS: Readonly<Record<string, JmesFunction>> = {
  time_add: taking(2, ({ value }) =>
    textResult(cel`string(${binary(time(value(0)), '+', cel`duration(${value(1)})`)})`),
  ),
  time_after: taking(2, ({ value }) => booleanResult(binary(time(value(0)), '>', time(value(1))))),
  time_before: taking(2, ({ value }) => booleanResult(binary(time(value(0)), '<', time(value(1))))),
  time_between: taking(3, ({ value }) =>
    booleanResult(
      and(binary(time(value(0)), '>', time(value(1))), binary(time(value(0)), '<', time(value(2)))),
    ),
  ),
  time_diff: taking(2, ({ value }) => between(value(0), time(value(1)))),
  time_now: taking(0, () => textResult(cel`string(${NOW})`)),
  time_now_utc: taking(0, () => textResult(cel`string(${NOW})`)),
  time_since: taking(3, timeSince),
  time_to_cron: taking(1, toCron),
  time_utc: taking(1, ({ value }) => textResult(cel`string(timestamp(int(${time(value(0))})))`)),
};
