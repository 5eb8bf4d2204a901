import { Scope, Subject, type EvalEnv } from '../expression/scope.js';
import { kindOf, sameKind, type KindRef } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { Route, Rule } from '../policy/policy.js';
import { isInWildcard } from '../policy/routes.js';
import { GENERATED_BY } from '../policy/rules/generate.js';
import { textAt } from '../util/json.js';
import { Evaluation } from './evaluation.js';
import type { PolicySet } from './policy-set.js';
import type { Verdict } from './verdict.js';

/** What objects that are stored already are judged against. */
export interface AuditEnv extends EvalEnv {
  readonly policies: PolicySet;
  readonly now: number;
}

export interface AuditedRule {
  readonly rule: Rule;
  readonly viewKind: Route['viewKind'];
}

/** The rules that an audit applies to stored objects of one kind and version. */
export function rulesAuditing({ rules }: PolicySet, kind: Required<KindRef>): AuditedRule[] {
  const fits = (wanted: Route['kind']): boolean =>
    wanted === '*'
      ? isInWildcard(kind)
      : sameKind(wanted, kind) && (wanted.version ?? kind.version) === kind.version;
  return rules.flatMap((rule) =>
    rule.audits.filter((audit) => fits(audit.kind)).map(({ viewKind }) => ({ rule, viewKind })),
  );
}

function evaluationOf(subject: Subject, { policies, now }: AuditEnv): Evaluation {
  const kind = kindOf(subject.object);
  return new Evaluation(
    policies,
    { kind, operation: 'AUDIT', subject },
    { kind, subresource: '', operation: 'CREATE', now },
  );
}

/** Judges an object as it stands, and reports what each `mutate` rule would change in it. */
export function auditObject(object: KubeObject, rules: readonly AuditedRule[], env: AuditEnv): Verdict {
  const evaluation = evaluationOf(new Subject({ object }, env), env);
  const isMutation = ({ behaviour }: Rule): boolean => behaviour.mutation?.describe !== undefined;
  const way = (viewKind: Route['viewKind']) => ({ viewKind, isJudged: true, failsClosed: false });
  for (const { rule, viewKind } of rules) if (!isMutation(rule)) evaluation.validate(rule, way(viewKind));
  for (const { rule, viewKind } of rules) if (isMutation(rule)) evaluation.mutate(rule, way(viewKind));
  return evaluation.verdict;
}

/** The companion that a `generate` rule wants beside an object, if any. Throws if that can't be decided. */
export function companionOf(object: KubeObject, rule: Rule, env: AuditEnv): KubeObject | undefined {
  // What a rule made under an earlier name is its own too.
  const isOwnWork = (other: KubeObject): boolean => {
    const maker = textAt(other, 'metadata', 'annotations', GENERATED_BY);
    if (!maker?.startsWith(`${rule.policy}/`)) return false;
    return maker === rule.id || !env.policies.rules.some(({ id }) => id === maker);
  };
  if (isOwnWork(object)) return undefined;
  const scope = new Scope(new Subject({ object }, env));
  scope.hides = isOwnWork;
  return evaluationOf(scope.subject, env).applies(rule, scope)
    ? rule.behaviour.generation?.render(scope)
    : undefined;
}
