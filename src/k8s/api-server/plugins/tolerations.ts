import { deepEqual, listAt, own, textAt, type Json } from '../../../util/json.js';
import { editAt } from '../edit.js';
import type { Plugin } from './plugin.js';

export const NOT_READY = 'node.kubernetes.io/not-ready';
export const UNREACHABLE = 'node.kubernetes.io/unreachable';

export const defaultTolerationSeconds: Plugin = (pod) =>
  editAt(pod, 'spec', (spec) => {
    const given = listAt(spec, 'tolerations');
    const isTolerated = (key: string): boolean =>
      given.some(
        (one) => (own(one, 'key') ?? key) === key && (own(one, 'effect') ?? 'NoExecute') === 'NoExecute',
      );
    const added = [NOT_READY, UNREACHABLE]
      .filter((key) => !isTolerated(key))
      .map((key) => ({ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 }));
    return { ...spec, tolerations: [...given, ...added] };
  });

/** Whether one toleration tolerates all that another does, for as long. */
function includes(wide: Json, narrow: Json): boolean {
  if (deepEqual(wide, narrow)) return true;
  const agree = (field: string): boolean => own(wide, field) === own(narrow, field);
  const isExists = textAt(wide, 'operator') === 'Exists';
  const secondsOf = (one: Json): number => Number(own(one, 'tolerationSeconds') ?? Infinity);
  return (
    (agree('key') || (isExists && own(wide, 'key') === undefined)) &&
    (agree('effect') || own(wide, 'effect') === undefined) &&
    (own(wide, 'effect') !== 'NoExecute' || secondsOf(narrow) <= secondsOf(wide)) &&
    (isExists || (own(narrow, 'operator') === 'Equal' && agree('value')))
  );
}

/** Each is compared with each, and a tenant writes the list. A longer one keeps what it repeats. */
const MOST_COMPARED = 200;

export function withoutRedundant(tolerations: readonly Json[]): readonly Json[] {
  if (tolerations.length > MOST_COMPARED) return tolerations;
  const kept: Json[] = [];
  for (const [index, one] of tolerations.entries()) {
    const later = tolerations.slice(index + 1).filter((other) => !deepEqual(other, one));
    if (![...kept, ...later].some((other) => includes(other, one))) kept.push(one);
  }
  return kept;
}
