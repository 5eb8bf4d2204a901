import type { Context } from '../expression/context.js';
import type { Scope } from '../expression/scope.js';
import { anyGlob } from '../model/glob.js';
import { listAt, textAt } from '../model/json.js';
import { compileFilter, failedCheck, type Check, type Filter } from '../rules/filter.js';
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
  /** The same for an UPDATE, where the old object may stand in. */
  mismatchOfEither(scope: Scope, before: Scope, readsOldObject: boolean): string | undefined;
}

const NAMESPACE_FIELDS: readonly string[] = ['namespaces', 'excludeNamespaces', 'namespaceSelector', 'scope'];

/** The filter, as `withoutNamespace` changes it for a manifest whose namespace is only assumed. */
function compileObjectFilter(matches: readonly PlacedMatch[]): Filter {
  const filter = compileFilter(matches);
  const mode = matches.findLast(({ spec }) => spec.withoutNamespace)?.spec.withoutNamespace ?? 'AsDefault';
  if (mode === 'AsDefault') return filter;
  const isOut = mode === 'Skip' || matches.some(({ spec }) => spec.scope === 'Namespaced');
  const checks = filter.checks.map(({ field, passes }): Check => ({
    field,
    passes: (scope) =>
      (scope.subject.isNamespaceAssumed === true && NAMESPACE_FIELDS.includes(field)) || passes(scope),
  }));
  const placed: Check = { field: 'withoutNamespace', passes: ({ subject }) => !subject.isNamespaceAssumed };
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

  return {
    needsRequester,
    allowsNamespace: filter.allowsNamespace,
    requiredLabels: filter.requiredLabels,
    mismatch: (scope) => excludedRequester(scope) ?? failedCheck(filter, scope)?.field,
    mismatchOfEither(scope, before, readsOldObject) {
      // As on a Kubernetes webhook, taking a label off doesn't take that request out of an objectSelector.
      const passes = (check: Check): boolean =>
        check.passes(scope) || (check.field === 'objectSelector' && check.passes(before));
      const failed = excludedRequester(scope) ?? filter.checks.find((check) => !passes(check))?.field;
      const oldMatches =
        failed !== undefined &&
        readsOldObject &&
        (excludedRequester(scope) ?? failedCheck(filter, before)) === undefined;
      return oldMatches ? undefined : failed;
    },
  };
}
