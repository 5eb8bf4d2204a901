// Lists of conditions, without what the others in them say already.
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { CONTAINER_ROOTS } from '../../../expression/pod-roots.js';
import { canonical, isList, type Value } from '../../../util/json.js';
import { isAtOrBelow } from './paths.js';

const mayFail = (spec: ConditionSpec): boolean => /"cel":|\{\{/.test(JSON.stringify(spec));

const hasOnly = (spec: ConditionSpec, ...fields: readonly string[]): boolean =>
  Object.keys(spec).sort().join() === [...fields].sort().join();

/** As it follows `??`, if that needs no escapes. */
export function fallbackText(value: Value): string | undefined {
  if (typeof value === 'string') return /^[\w./:-]*$/.test(value) ? `'${value}'` : undefined;
  return typeof value === 'boolean' || Number.isInteger(value) ? JSON.stringify(value) : undefined;
}

const firstAllowed = ({ equals, in: members }: ConditionSpec): Value =>
  isList(members) ? members[0] : equals;

/** The result where `path` is missing, if that is certain. */
function resultWithout(path: string, spec: ConditionSpec): boolean | undefined {
  const parts = spec.all ?? spec.any;
  if (parts) {
    const decisive = spec.any !== undefined;
    if (isDecidedWithout(path, parts, decisive)) return decisive;
    return parts.every((part) => resultWithout(path, part) === !decisive) ? !decisive : undefined;
  }
  if (spec.not) {
    const inner = resultWithout(path, spec.not);
    return inner === undefined ? undefined : !inner;
  }
  const over = spec.every ?? spec.none ?? spec.some;
  if (over !== undefined) return isAtOrBelow(over, path) ? spec.some === undefined : undefined;
  if (!isAtOrBelow(spec.path, path) || Object.keys(spec).length !== 2) return undefined;
  const [, fallback] = spec.path?.split(' ?? ') ?? [];
  if (fallback !== undefined) return fallback === fallbackText(firstAllowed(spec)) || undefined;
  if (spec.exists !== undefined) return spec.exists === false;
  if ((spec.notEquals ?? spec.notIn) !== undefined) return true;
  return (spec.equals ?? spec.in ?? spec.like) === undefined ? undefined : false;
}

/** Conditions are evaluated in order, and CEL or a template that comes before the one that decides could fail for want of the path. */
function isDecidedWithout(path: string, specs: readonly ConditionSpec[], result: boolean): boolean {
  const at = specs.findIndex((spec) => resultWithout(path, spec) === result);
  return at >= 0 && !specs.slice(0, at).some(mayFail);
}

/** Drops each test of whether a path exists that decides the list only where another member does. */
function withoutGuards(specs: readonly ConditionSpec[], exists: boolean): ConditionSpec[] {
  return specs.reduce<ConditionSpec[]>(
    (kept, spec) => {
      const { path } = spec;
      if (path === undefined || !hasOnly(spec, 'path', 'exists') || spec.exists !== exists) return kept;
      const others = kept.filter((other) => other !== spec);
      return isDecidedWithout(path, others, !exists) ? others : kept;
    },
    [...new Set(specs)],
  );
}

export const shorterAll = (specs: readonly ConditionSpec[]): ConditionSpec[] => withoutGuards(specs, true);

/** "Missing, or one of these" is said with `??`. */
export function shorterAny(given: readonly ConditionSpec[]): ConditionSpec[] {
  const specs = withoutGuards(given, false);
  const absent = specs.find((spec) => hasOnly(spec, 'path', 'exists') && spec.exists === false);
  const allowed = specs.find(
    (spec) => spec.path === absent?.path && (hasOnly(spec, 'path', 'equals') || hasOnly(spec, 'path', 'in')),
  );
  const fallback = allowed && fallbackText(firstAllowed(allowed));
  if (!absent || fallback === undefined) return specs;
  return specs.flatMap((spec) =>
    spec === allowed ? [] : spec === absent ? { ...allowed, path: `${spec.path} ?? ${fallback}` } : spec,
  );
}

/** For a rule on pods. The same test of each list of containers is one test of them all. */
export function overAllContainers(specs: readonly ConditionSpec[]): ConditionSpec[] {
  return Object.entries(CONTAINER_ROOTS).reduce(
    (soFar, [root, lists]) =>
      soFar.reduce((kept, spec) => {
        const [, rest] = /^object\.spec\.containers(\[\*\].*)$/.exec(spec.every ?? '') ?? [];
        if (rest === undefined) return kept;
        const alike = lists.map((list) =>
          kept.find(
            (other) => canonical(other) === canonical({ ...spec, every: `object.spec.${list}${rest}` }),
          ),
        );
        if (alike.includes(undefined)) return kept;
        return kept.flatMap((one) =>
          one === spec ? { ...spec, every: root + rest } : alike.includes(one) ? [] : one,
        );
      }, soFar),
    [...specs],
  );
}
