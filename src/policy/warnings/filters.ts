import type { Diagnostic } from '../../expression/context.js';
import { NAMESPACE, sameKind } from '../../k8s/kinds.js';
import { parseSelector, type Requirement } from '../../k8s/selector.js';
import type { FieldPath } from '../../util/errors.js';
import { anyGlob } from '../../util/glob.js';
import { grouped } from '../../util/iterables.js';
import { quote, toText, truncate } from '../../util/text.js';
import type { KindBindings } from '../kind-bindings.js';
import type { FilterSpec } from '../match/filter-schema.js';
import { whyNoLabelKey, whyNoLabelValue } from './outline/labels.js';
import type { KindsOrAll, OutlinedFilter } from './outline/outline.js';
import { globFor, looksLikeRegex } from './operands/patterns.js';
import { placed, warningAt } from './warning.js';

const GLOB_FIELDS = [
  'namespaces',
  'excludeNamespaces',
  'names',
  'users',
  'excludeUsers',
  'groups',
  'excludeGroups',
] as const;
const SELECTOR_FIELDS = ['namespaceSelector', 'objectSelector'] as const;

const SYSTEM_GROUPS = /^system:(masters|authenticated|unauthenticated|nodes|serviceaccounts(:.*)?)$/;

function aboutRequester(field: string, glob: string): string | undefined {
  const isUser = /users/i.test(field);
  const other = isUser
    ? field.replace('users', 'groups').replace('Users', 'Groups')
    : field.replace('groups', 'users').replace('Groups', 'Users');
  if (isUser && SYSTEM_GROUPS.test(glob)) return `${quote(glob)} is a group; list it under ${other}`;
  if (isUser && /^system:serviceaccount:[^:*?]+$/.test(glob))
    return `a ServiceAccount's name has its namespace and its own name; for all in a namespace, write "${glob}:*"`;
  return !isUser && glob.startsWith('system:serviceaccount:')
    ? `${quote(glob)} is no group; list a ServiceAccount under ${other}, or write system:serviceaccounts:NAMESPACE`
    : undefined;
}

function aboutGlob(field: (typeof GLOB_FIELDS)[number], glob: string): string | undefined {
  if (glob.includes('{{')) return `${field} takes no template; write the names, or test them in where`;
  if (looksLikeRegex(glob)) {
    const same = globFor(glob);
    return `${field} takes globs, and ${quote(glob)} is a regular expression; ${same ? `write ${quote(same)}` : 'list a glob for each name, or use matches in where'}`;
  }
  if (glob.startsWith('!'))
    return `a glob has no "not"; ${field === 'names' ? 'use not and like in where' : `list ${quote(glob.slice(1))} in the opposite field`}`;
  if (/users|groups/i.test(field)) return aboutRequester(field, glob);
  if (glob.includes(',')) return `${quote(glob)} is one glob; list each name by itself`;
  if (field === 'names')
    return glob.includes('/') ? 'no name has a /; give the namespace under namespaces' : undefined;
  if (/^[a-z\d*?-]+$/.test(glob)) return undefined;
  const fix = /^[A-Za-z\d*?-]+$/.test(glob)
    ? `write "${glob.toLowerCase()}"`
    : 'write lower-case letters, digits and -, with * and ? as wildcards';
  return `no namespace fits ${quote(glob)}; ${fix}`;
}

export interface PlacedRequirement extends Requirement {
  readonly place: FieldPath;
}

export function requirementsIn(selector: FilterSpec['objectSelector'], at: FieldPath): PlacedRequirement[] {
  const { matchLabels = {}, matchExpressions } = selector ?? {};
  return [
    ...parseSelector(matchLabels).map((one) => ({ ...one, place: [...at, 'matchLabels', one.key] })),
    ...placed(matchExpressions, ...at, 'matchExpressions').map(
      ({ value: { key, operator, values = [] }, place }) => ({
        key,
        operator,
        values: values.map(toText),
        place,
      }),
    ),
  ];
}

export function* selectorWarnings(requirements: readonly PlacedRequirement[]): Iterable<Diagnostic> {
  for (const requirement of requirements) {
    const message = whyNoLabelKey(requirement.key) ?? requirement.values.map(whyNoLabelValue).find(Boolean);
    if (message) yield warningAt(requirement, message);
  }
}

/** A Namespace counts as being in itself, so this is false of it. */
export const isOutsideNamespaces = (kinds: KindsOrAll, bindings: KindBindings): boolean =>
  kinds !== '*' &&
  kinds.length > 0 &&
  kinds.every((kind) => bindings.resourceOf(kind)?.namespaced === false && !sameKind(kind, NAMESPACE));

export const listOfKinds = (kinds: KindsOrAll): string =>
  kinds === '*' ? kinds : truncate([...new Set(kinds.map(({ kind }) => kind))].join(' or '), 200);

function aboutScope({ spec: { scope }, kinds }: OutlinedFilter, bindings: KindBindings): string | undefined {
  if (kinds === '*' || kinds.length === 0 || scope === undefined || scope === '*') return undefined;
  const isNever = kinds.every((kind) => bindings.resourceOf(kind)?.namespaced === (scope === 'Cluster'));
  return isNever
    ? `no ${listOfKinds(kinds)} is ${scope === 'Cluster' ? 'cluster-scoped' : 'namespaced'}, so this matches nothing; remove scope`
    : undefined;
}

/** What is wrong with one filter by itself. */
export function* filterWarnings(filter: OutlinedFilter, bindings: KindBindings): Iterable<Diagnostic> {
  const { spec, place } = filter;
  for (const field of GLOB_FIELDS) {
    for (const glob of placed(spec[field], ...place, field)) {
      const message = aboutGlob(field, glob.value);
      if (message) yield warningAt(glob, message);
    }
  }
  for (const field of SELECTOR_FIELDS)
    yield* selectorWarnings(requirementsIn(spec[field], [...place, field]));
  const message = aboutScope(filter, bindings);
  if (message) yield warningAt({ place: [...place, 'scope'] }, message);
}

/** Whether one object can meet all of these, which are about the same label. */
function canAllHold(requirements: readonly Requirement[]): boolean {
  const having = (operator: string) => requirements.filter((one) => one.operator === operator);
  const [first, ...others] = having('In');
  if (having('DoesNotExist').length > 0) return !first && having('Exists').length === 0;
  const banned = new Set(having('NotIn').flatMap(({ values }) => values));
  const alsoWanted = others.map(({ values }) => new Set(values));
  return (
    first?.values.some((value) => !banned.has(value) && alsoWanted.every((values) => values.has(value))) ??
    true
  );
}

const startOfGlob = (glob: string): string => glob.replace(/[*?].*/s, '');

/** True unless their beginnings show otherwise. */
function mayOverlap(left: string, right: string): boolean {
  const [name, other] = startOfGlob(left) === left ? [left, right] : [right, left];
  if (startOfGlob(name) === name)
    return startOfGlob(other) === other ? name === other : anyGlob([other])(name);
  return startOfGlob(left).startsWith(startOfGlob(right)) || startOfGlob(right).startsWith(startOfGlob(left));
}

/** Comparing two lists of globs takes the product of their lengths, for each rule. */
const MOST_GLOBS_COMPARED = 32;

/** Filters that must all pass, such as a policy's `match` and its rule's, and that nothing can. */
export function* contradictions(filters: readonly OutlinedFilter[]): Iterable<Diagnostic> {
  const isExcluded = anyGlob(
    filters.flatMap(({ spec }) => spec.excludeNamespaces ?? []).slice(0, MOST_GLOBS_COMPARED),
  );
  for (const field of ['namespaces', 'names'] as const) {
    const [inner, outer] = filters.filter(({ spec }) => spec[field]?.length).reverse();
    const [globs = [], others] = [inner?.spec[field], outer?.spec[field]];
    if (!inner || Math.max(globs.length, others?.length ?? 0) > MOST_GLOBS_COMPARED) continue;
    if ([...globs, ...(others ?? [])].some((glob) => aboutGlob(field, glob))) continue;
    const at = { place: [...inner.place, field] };
    if (others && !globs.some((glob) => others.some((other) => mayOverlap(glob, other))))
      yield warningAt(
        at,
        `a request must fit the policy's ${field} too, and none of these does; add them there, or move those to the rules`,
      );
    else if (field === 'namespaces' && globs.every((glob) => !glob.includes('*') && isExcluded(glob)))
      yield warningAt(at, 'excludeNamespaces leaves out all of these, so this matches nothing; narrow it');
  }
  for (const field of SELECTOR_FIELDS) {
    const requirements = filters.flatMap(({ spec, place }) => requirementsIn(spec[field], [...place, field]));
    for (const same of grouped(requirements, ({ key }) => key)) {
      if (!canAllHold(same))
        yield warningAt(
          same.at(-1) ?? same[0],
          `nothing meets both this and what else ${field} asks of ${quote(same[0].key)}, here or on the policy; for either one, use In with both values, or any`,
        );
    }
  }
}
