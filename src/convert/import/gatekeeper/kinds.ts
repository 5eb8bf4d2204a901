import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { builtinCatalog } from '../../../k8s/builtins.js';
import { groupKind, isOnlyInFiles, type KindRef } from '../../../k8s/kinds.js';
import { literalText } from './conversion.js';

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

/** Leaves out what only multiplying two lists makes, such as Pod in apps, and keeps kinds that are retired or custom. */
function canExist({ group, kind }: KindRef): boolean {
  const isKnownIn = (place: string): boolean =>
    builtinCatalog.find({ group: place, kind }) !== undefined || isOnlyInFiles({ group: place, kind });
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

export const anyOf = (options: ConditionSpec[]): ConditionSpec =>
  options.length === 1 && options[0] ? options[0] : { any: options };

export const allOf = (parts: ConditionSpec[]): ConditionSpec =>
  parts.length === 1 && parts[0] ? parts[0] : { all: parts };

const inGroup = (group: string): ConditionSpec =>
  group === ''
    ? { not: { path: 'object.apiVersion', like: '*/*' } }
    : { path: 'object.apiVersion', startsWith: literalText(`${group}/`) };

/** What narrows `kinds: ['*']` to the sets. */
export function kindConditions(sets: readonly KindSet[]): ConditionSpec[] {
  const options = sets.map(({ groups, kinds }) => [
    ...(kinds ? [{ path: 'object.kind', in: kinds.map(literalText) }] : []),
    ...(groups ? [anyOf(groups.map(inGroup))] : []),
  ]);
  return options.some((parts) => parts.length === 0) ? [] : [anyOf(options.map(allOf))];
}
