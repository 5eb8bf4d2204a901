import type { Context } from '../expression/context.js';
import type { Scope } from '../expression/scope.js';
import { anyGlob } from '../model/glob.js';
import { listAt, textAt } from '../model/json.js';
import { compileFilter, failedCheck, type Check } from '../rules/filter.js';
import type { MatchSpec } from './schema.js';

export interface PlacedMatch {
  readonly spec: MatchSpec;
  readonly context: Context;
}

/** Everything in `match` that routing doesn't settle. */
export interface Match {
  readonly needsRequester: boolean;
  allowsNamespace(name: string): boolean;
  /** The field of `match` that leaves this object out, if one does. */
  mismatch(scope: Scope): string | undefined;
  /** The same for an UPDATE, where the old object may stand in. */
  mismatchOfEither(scope: Scope, before: Scope, readsOldObject: boolean): string | undefined;
}

export function compileMatch(matches: readonly PlacedMatch[]): Match {
  const filter = compileFilter(matches);
  const [users, groups] = [
    matches.flatMap(({ spec }) => spec.excludeUsers ?? []),
    matches.flatMap(({ spec }) => spec.excludeGroups ?? []),
  ];
  const [isExcludedUser, isExcludedGroup] = [anyGlob(users), anyGlob(groups)];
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
