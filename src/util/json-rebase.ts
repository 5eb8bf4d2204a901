import { deepEqual, isList, isObject, own, type Json, type Value } from './json.js';

/**
 * Makes the change from `before` to `after` in `base`, of which `before` is a fuller version: it has more fields, and
 * more items at the ends of lists. What `before` added stays out unless the change touched it.
 */
export function rebase(base: Value, before: Value, after: Value): Value {
  if (deepEqual(before, after)) return base;
  if (isList(before) && isList(after)) return rebaseList(isList(base) ? base : [], before, after);
  if (!isObject(before) || !isObject(after)) return after;
  const start = isObject(base) ? base : {};
  const fields = [...new Set([...Object.keys(start), ...Object.keys(after)])].map((key) => {
    const isKept = Object.hasOwn(start, key) && deepEqual(own(before, key), own(after, key));
    return [key, isKept ? start[key] : rebase(own(start, key), own(before, key), own(after, key))] as const;
  });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

function rebaseList(base: readonly Json[], before: readonly Json[], after: readonly Json[]): Json[] {
  const unclaimed = new Map(before.entries());
  const claim = (fits: (old: Json, index: number) => boolean): number | undefined => {
    for (const [index, old] of unclaimed) if (fits(old, index) && unclaimed.delete(index)) return index;
    return undefined;
  };
  const origins = after
    .map((item) => claim((old) => deepEqual(old, item)))
    .map((origin, at) => {
      const name = own(after[at], 'name');
      return (
        origin ?? claim((old, index) => own(old, 'name') === name && (name !== undefined || index === at))
      );
    });
  return after.flatMap((item, at) => {
    const origin = origins[at];
    if (origin === undefined) return [item];
    if (origin >= base.length) return deepEqual(before[origin], item) ? [] : [item];
    return [rebase(base[origin], before[origin], item) ?? null];
  });
}
