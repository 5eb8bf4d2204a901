import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { builtinCatalog } from '../../../k8s/builtins.js';
import { groupKind, isOnlyInFiles, type KindRef } from '../../../k8s/kinds.js';
import { allOf, anyOf, hasPrefix, isLike, isOneOf } from '../builders/conditions.js';

/** Each of the kinds in each of the groups. An absent list is any. */
export interface KindSet {
  readonly groups?: readonly string[];
  readonly kinds?: readonly string[];
}

const common = (left?: readonly string[], right?: readonly string[]): readonly string[] | undefined =>
  left && right ? left.filter((item) => right.includes(item)) : (left ?? right);

export const intersection = (left: readonly KindSet[], right: readonly KindSet[]): KindSet[] =>
  left
    .flatMap((one) =>
      right.map((other) => ({
        groups: common(one.groups, other.groups),
        kinds: common(one.kinds, other.kinds),
      })),
    )
    .filter(({ groups, kinds }) => groups?.length !== 0 && kinds?.length !== 0);

export const includesKind = (sets: readonly KindSet[], { group, kind }: KindRef): boolean =>
  intersection(sets, [{ groups: [group], kinds: [kind] }]).length > 0;

export const isOpen = ({ groups, kinds }: KindSet): boolean => !groups || !kinds;

const KIND = /^[A-Z][A-Za-z\d]*$/;
const GROUP = /^(?!v\d+((alpha|beta)\d+)?(\.|$))[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;

const BUILTIN_GROUPS = [...new Set(builtinCatalog.preferred.map(({ group }) => group))];

/** A match pairs each of its groups with each of its kinds. Some pairs, such as Pod in apps, name nothing; retired and custom kinds do. */
function canExist({ group, kind }: KindRef): boolean {
  const isKnownIn = (candidate: string): boolean =>
    builtinCatalog.find({ group: candidate, kind }) !== undefined ||
    isOnlyInFiles({ group: candidate, kind });
  if (!BUILTIN_GROUPS.includes(group)) return KIND.test(kind) && GROUP.test(group);
  return isKnownIn(group) || (group !== '' && KIND.test(kind) && !BUILTIN_GROUPS.some(isKnownIn));
}

/** The kinds that the sets name in full. */
export function listedKinds(sets: readonly KindSet[]): KindRef[] {
  const all = sets.flatMap(({ groups = [], kinds = [] }) =>
    groups.flatMap((group) => kinds.map((kind) => ({ group, kind }))),
  );
  return [...new Map(all.filter(canExist).map((kind) => [groupKind(kind), kind])).values()];
}

const inGroup = (group: string): ConditionSpec =>
  group === '' ? { not: isLike('object.apiVersion', '*/*') } : hasPrefix('object.apiVersion', `${group}/`);

/** What narrows `kinds: ['*']` to the sets. */
export function kindConditions(sets: readonly KindSet[]): ConditionSpec[] {
  const options = sets.map(({ groups, kinds }) => [
    ...(kinds ? [isOneOf('object.kind', kinds)] : []),
    ...(groups ? [anyOf(groups.map(inGroup))] : []),
  ]);
  return options.some((parts) => parts.length === 0) ? [] : [anyOf(options.map(allOf))];
}
