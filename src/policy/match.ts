import type { Context } from '../expression/context.js';
import type { Scope } from '../expression/scope.js';
import { anyPasses } from '../expression/unavailable.js';
import { anyGlob } from '../util/glob.js';
import { listAt, textAt } from '../util/json.js';
import { compileFilter, type FilterCheck, type Filter } from './filter.js';
import type { MatchSpec } from './schema.js';

export interface PlacedMatch {
  readonly spec: MatchSpec;
  readonly context: Context;
}

/** Everything in `match` that routing doesn't settle. */
export interface Match extends Pick<Filter, 'requiredLabels'> {
  readonly needsRequester: boolean;
  allowsNamespace(name: string): boolean;
  /** The field of `match` that leaves this object out, if one does. */
  mismatch(scope: Scope): string | undefined;
  /** The same from a subresource's request alone: the fields that need no more of the object than its name. */
  mismatchByName(scope: Scope): string | undefined;
  /** `mismatch` for an UPDATE, where the old object may stand in. */
  mismatchOfEither(scope: Scope, before: Scope, readsOldObject: boolean): string | undefined;
}

const NAMESPACE_FIELDS: readonly string[] = ['namespaces', 'excludeNamespaces', 'namespaceSelector', 'scope'];

const needsObject = ({ field }: FilterCheck): boolean => field === 'objectSelector' || field === 'where';

/** One that lacks data, such as a selector while the Namespace watch is stale, matters only if all the others pass. */
function failedField(checks: readonly FilterCheck[], scope: Scope, before?: Scope): string | undefined {
  if (checks.length === 0) return undefined;
  let field: string | undefined;
  const fails = (check: FilterCheck): boolean => {
    ({ field } = check);
    // As on a Kubernetes webhook, taking a label off doesn't take that request out of an objectSelector.
    return !(check.passes(scope) || (field === 'objectSelector' && before && check.passes(before)));
  };
  return anyPasses(checks, scope, fails) ? field : undefined;
}

/** The filter, as `withoutNamespace` changes it for a manifest whose namespace is only assumed. */
function compileObjectFilter(matches: readonly PlacedMatch[]): Filter {
  const filter = compileFilter(matches);
  const mode = matches.findLast(({ spec }) => spec.withoutNamespace)?.spec.withoutNamespace ?? 'AsDefault';
  if (mode === 'AsDefault') return filter;
  const isOut = mode === 'Skip' || matches.some(({ spec }) => spec.scope === 'Namespaced');
  const checks = filter.checks.map(({ field, passes }): FilterCheck => ({
    field,
    passes: (scope) =>
      (scope.subject.isNamespaceAssumed === true && NAMESPACE_FIELDS.includes(field)) || passes(scope),
  }));
  const placed: FilterCheck = {
    field: 'withoutNamespace',
    passes: ({ subject }) => !subject.isNamespaceAssumed,
  };
  return { ...filter, checks: isOut ? [placed, ...checks] : checks };
}

export function compileMatch(matches: readonly PlacedMatch[]): Match {
  const filter = compileObjectFilter(matches);
  const users = matches.flatMap(({ spec }) => spec.excludeUsers ?? []);
  const groups = matches.flatMap(({ spec }) => spec.excludeGroups ?? []);
  const isExcludedUser = anyGlob(users);
  const isExcludedGroup = anyGlob(groups);
  const needsRequester = users.length + groups.length > 0;

  const excludedRequester = ({ subject: { request } }: Scope): string | undefined => {
    if (!needsRequester) return undefined;
    const username = textAt(request, 'userInfo', 'username');
    if (username !== undefined && isExcludedUser(username)) return 'excludeUsers';
    const isExcluded = listAt(request, 'userInfo', 'groups').some(
      (group) => typeof group === 'string' && isExcludedGroup(group),
    );
    return isExcluded ? 'excludeGroups' : undefined;
  };

  const byName = filter.checks.filter((check) => !needsObject(check));

  return {
    needsRequester,
    mismatchByName: (scope) => excludedRequester(scope) ?? failedField(byName, scope),
    allowsNamespace: filter.allowsNamespace,
    requiredLabels: filter.requiredLabels,
    mismatch: (scope) => excludedRequester(scope) ?? failedField(filter.checks, scope),
    mismatchOfEither(scope, before, readsOldObject) {
      const failed = excludedRequester(scope) ?? failedField(filter.checks, scope, before);
      const oldMatches =
        failed !== undefined &&
        readsOldObject &&
        (excludedRequester(scope) ?? failedField(filter.checks, before)) === undefined;
      return oldMatches ? undefined : failed;
    },
  };
}
