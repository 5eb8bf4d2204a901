// Chooses the kind of rule for a violation: an index where it asks what an index answers, and otherwise `require`.
import { readsCluster } from '../cluster/stored.js';
import { same, type Expr } from '../model/expr.js';
import { NO } from '../model/logic.js';
import { FIRST } from '../model/operations.js';
import { exprOfClause, holds, isImpossible, resultsOf, type Query } from '../model/queries.js';
import { get } from '../model/values.js';
import { addsToCluster } from '../violations.js';
import { asCount, branchesOf, casesOf } from './cases.js';
import type { DraftSetting, RuleBody } from './draft.js';
import { limitFor } from './limit.js';
import { isSwitchedOff, withParameters, withScansSettled } from './parameters.js';
import { placementFor } from './placement.js';
import { requireRuleFor } from './require.js';
import { uniqueFor } from './unique.js';

export interface DraftedRule {
  readonly rule: RuleBody;
  /** To name it after. */
  readonly message: Expr;
}

type Draft = () => DraftedRule[];

const drafted = (query: Query, rule: RuleBody): DraftedRule => ({ rule, message: get(query.value, FIRST) });
const asRequire = (query: Query, setting: DraftSetting): DraftedRule =>
  drafted(query, requireRuleFor(query, setting));

function asLimit(query: Query, setting: DraftSetting): Draft | undefined {
  const limit = limitFor(query, setting);
  if (!limit) return undefined;
  return () => [
    drafted(query, limit.print()),
    ...limit.uncounted.filter((one) => !isImpossible(one)).map((one) => asRequire(one, setting)),
  ];
}

function asIndex(query: Query, setting: DraftSetting): Draft | undefined {
  const limit = asLimit(query, setting);
  if (limit) return limit;
  const print = uniqueFor(query, setting) ?? placementFor(query, setting);
  if (print) return () => [drafted(query, print())];
  const counting = asCount(query);
  return counting && asLimit(counting, setting);
}

const SETTLED =
  'its rules are made from the entries and texts in its parameters, and read only the numbers there; to change the rest, import it again';
/** Each doubles the rules. */
const MOST_BRANCHINGS = 3;

/** Undefined unless at least one case has an index. */
function withIndexes(
  cases: readonly Query[],
  setting: DraftSetting,
  otherwise: (query: Query) => Draft | undefined,
): Draft | undefined {
  const drafts = cases.map((query) => asIndex(query, setting) ?? otherwise(query));
  const withoutIndex = (query: Query): DraftedRule[] => {
    if (!same(withParameters(holds(query.clauses), setting, 'too'), NO)) return [asRequire(query, setting)];
    setting.notes.push(
      'a case that its parameters rule out has no rule; if you change them, import it again',
    );
    return [];
  };
  return drafts.some(Boolean)
    ? () => cases.flatMap((query, at) => drafts[at]?.() ?? withoutIndex(query))
    : undefined;
}

function byBranch(query: Query, setting: DraftSetting, most = MOST_BRANCHINGS): Draft | undefined {
  const branches = most > 0 ? branchesOf(query) : undefined;
  return (
    branches && withIndexes(branches.flatMap(casesOf), setting, (one) => byBranch(one, setting, most - 1))
  );
}

/** With the parameters that decide what is counted written out. */
function bySettling(query: Query, setting: DraftSetting): Draft | undefined {
  const cases = withScansSettled(query, setting);
  if (cases.length === 1 && same(resultsOf(...cases), resultsOf(query))) return byBranch(query, setting);
  const possible = cases.flatMap(casesOf).filter((one) => !isSwitchedOff(one, setting));
  const draft = withIndexes(possible, setting, (one) => byBranch(one, setting));
  if (!draft) return undefined;
  return () => {
    setting.notes.push(SETTLED);
    return draft().map(({ rule, message }) => ({ rule, message: withParameters(message, setting, 'kept') }));
  };
}

/** `query.value` is `[message, details]`. */
export function rulesFor(query: Query, setting: DraftSetting): DraftedRule[] {
  const mayUseIndex =
    setting.operations.every(addsToCluster) &&
    query.clauses.some((clause) => readsCluster(exprOfClause(clause)));
  const draft = mayUseIndex
    ? withIndexes(casesOf(query), setting, (one) => bySettling(one, setting))
    : undefined;
  return draft?.() ?? [asRequire(query, setting)];
}
