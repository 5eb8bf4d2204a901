import { BYTES, bytesOfGlob } from '../../expression/compile-cost.js';
import type { Scope } from '../../expression/scope.js';
import { anyGlob } from '../../util/glob.js';
import { listAt, textAt, type Json } from '../../util/json.js';
import { compileFilter, failedCheck, type Filter, type FilterCheck, type PlacedFilter } from './filter.js';
import type { KindBindings } from '../kind-bindings.js';
import type { MatchSpec } from '../schema.js';
import { globMismatch } from './mismatches.js';

export type PlacedMatch = PlacedFilter<MatchSpec>;

/** Everything in `match` that routing doesn't settle. */
export interface Match extends Pick<Filter, 'requiredLabels'> {
  /** As written: the policy's, and the rule's. */
  readonly specs: readonly MatchSpec[];
  readonly needsRequester: boolean;
  allowsNamespace(name: string): boolean;
  /** The field of `match` that leaves this object out, if one does. */
  mismatch(scope: Scope): FilterCheck | undefined;
  /** The same from a subresource's request alone: the fields that need no more of the object than its name. */
  mismatchByName(scope: Scope): FilterCheck | undefined;
  /** The same for a request about another object than those that it selects: the fields about who asks. */
  mismatchOfRequester(scope: Scope): FilterCheck | undefined;
  /** `mismatch` for an UPDATE, where the old object may stand in. */
  mismatchOfEither(scope: Scope, before: Scope, readsOldObject: boolean): FilterCheck | undefined;
}

const NAMESPACE_FIELDS: readonly string[] = ['namespaces', 'excludeNamespaces', 'namespaceSelector'];
const OBJECT_FIELDS: readonly string[] = ['objectSelector', 'where', 'any'];
const REQUESTER_FIELDS = ['users', 'excludeUsers', 'groups', 'excludeGroups'] as const;
const GLOB_FIELDS = ['namespaces', 'excludeNamespaces', 'names', ...REQUESTER_FIELDS] as const;

const withAlternatives = (spec: MatchSpec): MatchSpec[] => [spec, ...(spec.any ?? [])];

/** What a `match` costs beyond its conditions, which count for themselves. */
export function bytesOfMatch(match: MatchSpec): number {
  const specs = withAlternatives(match);
  const globs = specs.flatMap((spec) => GLOB_FIELDS.flatMap((field) => spec[field] ?? []));
  const selectors = JSON.stringify(specs.flatMap((spec) => [spec.namespaceSelector, spec.objectSelector]));
  return globs.reduce(
    (bytes, glob) => bytes + bytesOfGlob(glob),
    selectors.length + BYTES.rule * (specs.length - 1),
  );
}

function requesterChecks(spec: MatchSpec): FilterCheck[] {
  return REQUESTER_FIELDS.flatMap((field) => {
    const globs = spec[field] ?? [];
    const fits = anyGlob(globs);
    const isAboutUser = field === 'users' || field === 'excludeUsers';
    const isWanted = field === 'users' || field === 'groups';
    const namesIn = ({ subject: { request } }: Scope): readonly Json[] =>
      isAboutUser ? [textAt(request, 'userInfo', 'username') ?? null] : listAt(request, 'userInfo', 'groups');
    const passes = (scope: Scope): boolean =>
      namesIn(scope).some((name) => typeof name === 'string' && fits(name)) === isWanted;
    const whyNot = (scope: Scope): string => {
      const verb = isWanted ? 'wants' : 'excludes';
      return isAboutUser
        ? globMismatch(verb, globs, 'the user is', namesIn(scope)[0])
        : globMismatch(verb, globs, "the user's groups are", namesIn(scope));
    };
    return globs.length > 0 ? [{ field, passes, whyNot }] : [];
  });
}

/** A manifest whose namespace is only assumed is taken as cluster-scoped. */
const unlessAssumed = (check: FilterCheck): FilterCheck =>
  check.field === 'scope' || NAMESPACE_FIELDS.includes(check.field)
    ? { ...check, passes: (scope) => scope.subject.isNamespaceAssumed === true || check.passes(scope) }
    : check;

/** An exception is never wider than it looks, so one that speaks of namespaces leaves out what has none. */
const onlyNamespaced = (check: FilterCheck): FilterCheck =>
  NAMESPACE_FIELDS.includes(check.field)
    ? {
        ...check,
        passes: (scope) => scope.subject.namespace !== '' && check.passes(scope),
        whyNot: (scope) =>
          scope.subject.namespace === '' ? 'the object has no namespace' : check.whyNot(scope),
      }
    : check;

const NAMES_ITS_NAMESPACE: FilterCheck = {
  field: 'withoutNamespace',
  passes: ({ subject }) => !subject.isNamespaceAssumed,
  whyNot: () => 'the manifest names no namespace',
};

export function compileMatch(
  matches: readonly PlacedMatch[],
  bindings: KindBindings,
  of: 'rule' | 'exception',
): Match {
  const mode = matches.findLast(({ spec }) => spec.withoutNamespace)?.spec.withoutNamespace ?? 'AsDefault';
  const adapt = of === 'exception' ? onlyNamespaced : mode === 'AsDefault' ? undefined : unlessAssumed;
  const filter = compileFilter(matches, bindings, (own, spec) => [
    ...requesterChecks(spec),
    ...(adapt ? own.map(adapt) : own),
  ]);
  const skipsAssumed =
    mode === 'Skip' ||
    (mode === 'AsClusterScoped' && matches.some(({ spec }) => spec.scope === 'Namespaced'));
  const checks: readonly FilterCheck[] = skipsAssumed
    ? [NAMES_ITS_NAMESPACE, ...filter.checks]
    : filter.checks;
  const byName = checks.filter(({ field }) => !OBJECT_FIELDS.includes(field));

  const byRequester = checks.filter(({ field }) => REQUESTER_FIELDS.some((one) => one === field));
  return {
    specs: matches.map(({ spec }) => spec),
    needsRequester: matches
      .flatMap(({ spec }) => withAlternatives(spec))
      .some((spec) => REQUESTER_FIELDS.some((field) => spec[field]?.length)),
    allowsNamespace: filter.allowsNamespace,
    requiredLabels: filter.requiredLabels,
    mismatchByName: (scope) => failedCheck(byName, scope),
    mismatchOfRequester: (scope) => failedCheck(byRequester, scope),
    mismatch: (scope) => failedCheck(checks, scope),
    mismatchOfEither(scope, before, readsOldObject) {
      const failed = failedCheck(checks, scope, before);
      const oldMatches = failed !== undefined && readsOldObject && failedCheck(checks, before) === undefined;
      return oldMatches ? undefined : failed;
    },
  };
}
