import type { RuleOutcome } from '../engine/applicability.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { NothingToJudge } from '../policy/capabilities.js';
import type { Rule } from '../policy/policy.js';
import { ruleId, type RuleRef } from '../policy/rule-ref.js';
import type { Coverage } from './results.js';

interface MatchCounts {
  /** The objects that neither its `match` nor its `when` left out. The other two are among them. */
  matched: number;
  excepted: number;
  inNoGroup: number;
}

/** How far one rule got with the objects of an audit. */
export interface RuleMatches extends RuleRef, Readonly<MatchCounts> {
  /** Set if it judged no object, though the audit saw all that it could have. */
  readonly warning?: string;
}

interface Tally extends MatchCounts {
  hasJudged: boolean;
  readonly whyNot: Set<string>;
  last?: KubeObject;
}

function whyNoneJudged({ matched, hasJudged, whyNot }: Tally): string | undefined {
  if (matched === 0) return 'it matched no object';
  // Sorted, since objects come in any order and status is written whenever it differs.
  return hasJudged ? undefined : `every object that it matched ${[...whyNot].sort().join(' or ')}`;
}

/** Counts what becomes of objects under each rule. Only the number of rules sets its size. */
export class MatchCounter {
  private readonly counts = new Map<Rule, Tally>();

  constructor(rules: Iterable<Rule>) {
    for (const rule of rules)
      this.counts.set(rule, { matched: 0, excepted: 0, inNoGroup: 0, hasJudged: false, whyNot: new Set() });
  }

  add(object: KubeObject, rule: Rule, [name, why]: RuleOutcome = ['passed', '']): void {
    const counts = name === 'not matched' || name === 'skipped' ? undefined : this.counts.get(rule);
    if (!counts) return;
    const isIdle = name === 'passed' && why !== '';
    counts.hasJudged ||= !isIdle && name !== 'excepted';
    // A rule may judge a workload both as it is and by its template.
    if (counts.last === object) return;
    counts.last = object;
    counts.matched++;
    if (name === 'excepted') {
      counts.excepted++;
      counts.whyNot.add('is excepted');
    } else if (isIdle) {
      if (why === ('is in no group' satisfies NothingToJudge)) counts.inNoGroup++;
      counts.whyNot.add(why);
    }
  }

  /** To be called once the scan has ended. */
  totals({ gaps, skipped }: Coverage): RuleMatches[] {
    const incomplete = new Set([...gaps, ...skipped].map(ruleId));
    return Array.from(this.counts, ([{ policy, name, id }, counts]) => {
      const { matched, excepted, inNoGroup } = counts;
      const warning = incomplete.has(id) ? undefined : whyNoneJudged(counts);
      return { policy, rule: name, matched, excepted, inNoGroup, ...(warning && { warning }) };
    });
  }
}
