import type { ConditionSpec } from '../../expression/condition-schema.js';
import { parsePath } from '../../expression/path-syntax.js';
import type { Rule } from '../../policy/policy.js';
import type { RuleSpec } from '../../policy/schema.js';
import { printable } from '../../util/text.js';
import { concatenation, not, NULL, or, stringLiteral, type CelExpr } from '../cel-printer.js';
import { allConditions } from './cel/conditions.js';
import {
  inOrder,
  negatedTolerance,
  operandTolerance,
  quantifier,
  type ErrorTolerance,
  FULL_TOLERANCE,
} from './cel/logic.js';
import { walkPath } from './cel/paths.js';
import { nullable, type SymbolicValue } from './cel/symbolic-value.js';
import { firstMessage, fixedMessage, messageForEach } from './messages.js';
import { withBound, type TranslationEnv } from './environment.js';
import { withinLimit, ifTranslatable } from './vap-builder.js';

export interface Validation {
  readonly holds: CelExpr;
  readonly message: string;
  readonly messageExpression?: CelExpr;
}

const HIDDEN_BY_ERROR =
  "with failurePolicy Ignore, an error for one element lets every violation through, and CEL's loops overlook it";

/** Whether `when` lets the rule run, as the first of the reasons for which a request may pass. */
export const whenHolds = ({ when = [] }: RuleSpec, env: TranslationEnv, tolerance: ErrorTolerance): CelExpr =>
  allConditions(when, env, negatedTolerance(operandTolerance(tolerance, true)));

function holdsFor(
  specs: readonly ConditionSpec[],
  rule: RuleSpec,
  env: TranslationEnv,
  tolerance: ErrorTolerance,
): CelExpr {
  const isErrorAdmitted = tolerance.length === 1 && tolerance[0] === true;
  const loopRefusal = isErrorAdmitted ? HIDDEN_BY_ERROR : undefined;
  if (!rule.forEach) return allConditions(specs, { ...env, loopRefusal }, tolerance);
  const { path, as } = rule.forEach;
  return walkPath(parsePath(path), env, {
    combiner: quantifier(false, env.builder, tolerance, loopRefusal),
    as,
    visit(element) {
      const inner = withBound(env, as, element);
      return inOrder(
        true,
        [not(whenHolds(rule, inner, tolerance)), allConditions(specs, { ...inner, loopRefusal }, tolerance)],
        tolerance,
      );
    },
  });
}

function messageFor(specs: readonly ConditionSpec[], rule: RuleSpec, env: TranslationEnv): CelExpr {
  const { forEach, message } = rule;
  if (!forEach) return firstMessage(specs, message, env);
  const within = (element: SymbolicValue): TranslationEnv => withBound(env, forEach.as, element);
  return messageForEach(
    forEach,
    env,
    (element) =>
      or(
        not(whenHolds(rule, within(element), FULL_TOLERANCE)),
        allConditions(specs, within(element), FULL_TOLERANCE),
      ),
    (element) => firstMessage(specs, message, within(element)),
  );
}

/** One for each condition of `require`, so that each has its message. */
export function validationsOf(
  { spec: rule, help }: Rule,
  env: TranslationEnv,
  tolerance: ErrorTolerance,
): Validation[] {
  const specs = rule.require ?? [];
  const ending = help ? ` (help: ${printable(help)})` : '';
  const validation = (group: readonly ConditionSpec[]): Validation => {
    const holds = holdsFor(group, rule, env, tolerance);
    return env.builder.withoutCaveats(() => {
      const anyElement = withBound(env, rule.forEach?.as, nullable(NULL));
      const message = [...new Set(group.map((spec) => fixedMessage(spec, rule.message, anyElement)))].join(
        '; ',
      );
      const messageExpression = ifTranslatable(() => {
        const expression = messageFor(group, rule, env);
        const isFixed = ['', message].some((text) => stringLiteral(text).text === expression.text);
        return isFixed ? undefined : withinLimit(concatenation([expression, ending]));
      });
      return { holds, message: message + ending, messageExpression };
    });
  };
  const separate = specs.map((spec) => validation([spec]));
  // The API server asks each validation by itself, while in Tallygate an error ends the rule.
  const mustStop = !tolerance.includes(false) && separate.slice(0, -1).some(({ holds }) => holds.mayFail);
  return mustStop ? [validation(specs)] : separate;
}
