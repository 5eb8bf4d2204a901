import { Scope, Subject, type EvalEnv } from '../expression/scope.js';
import { kindOf, type KindRef } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { capabilityOf } from '../policy/capabilities.js';
import type { Route, Rule } from '../policy/policy.js';
import type { OnOutcome } from './applicability.js';
import { Evaluation } from './evaluation.js';
import { isNamedKind } from './named-kinds.js';
import type { PolicySet } from './policy-set.js';
import type { Explanation, Verdict } from './verdict.js';

export interface AuditedRule {
  readonly rule: Rule;
  readonly route: Route;
}

/** The rules that an audit applies to stored objects of one kind and version. */
export function rulesAuditing({ rules }: PolicySet, kind: Required<KindRef>): AuditedRule[] {
  return rules.flatMap((rule) =>
    rule.audits.filter((audit) => isNamedKind(audit.kind, kind)).map((route) => ({ rule, route })),
  );
}

/** Runs rules on objects that are stored already, away from any request. */
export class StoredObjects {
  private readonly env: EvalEnv;

  /** `now` is in milliseconds since 1970. */
  constructor(
    private readonly policies: PolicySet,
    env: EvalEnv,
    private readonly now: number,
  ) {
    this.env = { ...env, now };
  }

  /** Judges an object as it stands, and reports what each `mutate` rule would change in it. Nothing is fetched. */
  audit(object: KubeObject, rules: readonly AuditedRule[], onOutcome?: OnOutcome): Verdict {
    const evaluation = this.evaluationOf(new Subject({ object }, this.env));
    evaluation.onOutcome = onOutcome;
    // A mutation changes what later rules see, and the others are to judge the object as it is stored.
    for (const webhook of ['validate', 'mutate'])
      for (const { rule, route } of rules) if (route.webhook === webhook) evaluation.run(rule, route);
    return evaluation.verdict;
  }

  /**
   * The companion that a `generate` rule wants beside an object, if any. Its lookups pass over what `hides` picks.
   * Throws if that can't be decided. An `explanation` is filled in.
   */
  companionOf(
    object: KubeObject,
    rule: Rule,
    hides: (other: KubeObject) => boolean,
    explanation?: Explanation,
  ): KubeObject | 'excepted' | undefined {
    const scope = new Scope(new Subject({ object }, this.env));
    scope.hides = hides;
    scope.notes = explanation?.notes;
    const [skip, why = ''] = this.evaluationOf(scope.subject).skipOf(rule, scope) ?? [];
    if (skip && explanation) {
      explanation.outcome = skip;
      explanation.notes.push(why);
    }
    if (skip) return skip === 'excepted' ? skip : undefined;
    return capabilityOf(rule, 'generate')?.render(scope);
  }

  private evaluationOf(subject: Subject): Evaluation {
    return new Evaluation(
      this.policies,
      { kind: kindOf(subject.object), operation: 'AUDIT', subject },
      '',
      this.now,
    );
  }
}
