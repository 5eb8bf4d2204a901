import type { Requirement, Selector } from '../../k8s/selector.js';

/** Which of a call's requests are wanted. It may take in more than any rule matches, and never less. */
export interface Narrowing {
  /** In CEL, of which one must hold. Undefined for every request. */
  readonly anyOf: ReadonlySet<string> | undefined;
  /** CEL in a webhook's conditions can't read a Namespace's labels. */
  readonly namespaceSelector: Selector;
}

export const EVERY_REQUEST: Narrowing = { anyOf: undefined, namespaceSelector: [] };

/** The API server may try each on every request, and so many leave little out. */
const MAX_ALTERNATIVES = 128;

const isAlike = (left: Requirement, right: Requirement): boolean =>
  left.key === right.key && left.operator === right.operator;

/** A selector has no "or", so this is what the two have in common. */
export const eitherSelector = (left: Selector, right: Selector): Selector =>
  left.flatMap((one) => {
    const other = right.find((candidate) => isAlike(one, candidate));
    if (!other || one !== left.find((candidate) => isAlike(one, candidate))) return [];
    const values =
      one.operator === 'In'
        ? [...new Set([...one.values, ...other.values])].sort()
        : one.values.filter((value) => other.values.includes(value));
    const isOfUse = one.operator === 'NotIn' ? values.length > 0 : values.length <= MAX_ALTERNATIVES;
    return isOfUse ? [{ ...one, values }] : [];
  });

export function either(left: Narrowing, right: Narrowing): Narrowing {
  if (left === right) return left;
  const anyOf = left.anyOf && right.anyOf && new Set([...left.anyOf, ...right.anyOf]);
  return {
    anyOf: anyOf && anyOf.size <= MAX_ALTERNATIVES ? anyOf : undefined,
    namespaceSelector: eitherSelector(left.namespaceSelector, right.namespaceSelector),
  };
}

export function both(left: Narrowing, right: Narrowing): Narrowing {
  const { anyOf: others } = right;
  const requirements = [...left.namespaceSelector, ...right.namespaceSelector];
  return {
    anyOf:
      left.anyOf && others
        ? new Set([...left.anyOf].filter((one) => others.has(one)))
        : (left.anyOf ?? others),
    namespaceSelector: [...new Map(requirements.map((one) => [JSON.stringify(one), one])).values()],
  };
}

const implies = (given: Requirement, needed: Requirement): boolean =>
  isAlike(given, needed) &&
  (given.operator === 'In'
    ? given.values.every((value) => needed.values.includes(value))
    : needed.values.every((value) => given.values.includes(value)));

/** Whether every request that `wanted` takes in is sure to be among those of `sent`. */
export function takesIn({ anyOf, namespaceSelector }: Narrowing, wanted: Narrowing): boolean {
  return (
    (!anyOf || (wanted.anyOf !== undefined && [...wanted.anyOf].every((one) => anyOf.has(one)))) &&
    namespaceSelector.every((needed) => wanted.namespaceSelector.some((given) => implies(given, needed)))
  );
}
