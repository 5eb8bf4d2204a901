import type { ConditionSpec } from '../../expression/condition-schema.js';
import { parsePath } from '../../expression/path-syntax.js';
import type { RuleSpec } from '../../policy/schema.js';
import { not, NULL, or, quoted, type Code } from './cel/code.js';
import { allOf } from './cel/conditions.js';
import { inOrder, negatedSlack, operandSlack, quantifier, type Slack } from './cel/logic.js';
import { walk } from './cel/paths.js';
import { nullable, type Term } from './cel/term.js';
import { ANY_SLACK, attempt, firstMessage, fixedMessage, isFixed, messageForEach } from './messages.js';
import { withBound, type Setting } from './setting.js';
import { withinLimit } from './vap-builder.js';

export interface Validation {
  readonly holds: Code;
  readonly message: string;
  readonly messageExpression?: Code;
}

const HIDDEN_BY_ERROR =
  "with failurePolicy Ignore, an error for one element lets every violation through, and CEL's loops overlook it";

/** Whether `when` lets the rule run, as the first of the reasons for which a request may pass. */
export const isWanted = ({ when = [] }: RuleSpec, setting: Setting, slack: Slack): Code =>
  allOf(when, setting, negatedSlack(operandSlack(slack, true)));

function holdsFor(specs: readonly ConditionSpec[], rule: RuleSpec, setting: Setting, slack: Slack): Code {
  const isErrorAdmitted = slack.length === 1 && slack[0] === true;
  const loopRefusal = isErrorAdmitted ? HIDDEN_BY_ERROR : undefined;
  if (!rule.forEach) return allOf(specs, { ...setting, loopRefusal }, slack);
  const { path, as } = rule.forEach;
  return walk(parsePath(path), setting, {
    fold: quantifier(false, setting.builder, slack, loopRefusal),
    as,
    visit(element) {
      const inner = withBound(setting, as, element);
      return inOrder(
        true,
        [not(isWanted(rule, inner, slack)), allOf(specs, { ...inner, loopRefusal }, slack)],
        slack,
      );
    },
  });
}

function messageFor(specs: readonly ConditionSpec[], rule: RuleSpec, setting: Setting): Code {
  const { forEach, message } = rule;
  if (!forEach) return firstMessage(specs, message, setting);
  const within = (element: Term): Setting => withBound(setting, forEach.as, element);
  return messageForEach(
    forEach,
    setting,
    (element) =>
      or(not(isWanted(rule, within(element), ANY_SLACK)), allOf(specs, within(element), ANY_SLACK)),
    (element) => firstMessage(specs, message, within(element)),
  );
}

/** One for each condition of `require`, so that each has its message. */
export function validationsOf(rule: RuleSpec, setting: Setting, slack: Slack): Validation[] {
  const specs = rule.require ?? [];
  const validation = (group: readonly ConditionSpec[]): Validation => {
    const holds = holdsFor(group, rule, setting, slack);
    return setting.builder.withoutCaveats(() => {
      const anyElement = withBound(setting, rule.forEach?.as, nullable(NULL));
      const message = [...new Set(group.map((spec) => fixedMessage(spec, rule.message, anyElement)))].join(
        '; ',
      );
      const expression = attempt(() => withinLimit(messageFor(group, rule, setting)));
      const isNeeded =
        expression && !(isFixed(expression) && ["''", quoted(message).text].includes(expression.text));
      return { holds, message, messageExpression: isNeeded ? expression : undefined };
    });
  };
  const separate = specs.map((spec) => validation([spec]));
  // The API server asks each validation by itself, while in Tallygate an error ends the rule.
  const mustStop = !slack.includes(false) && separate.slice(0, -1).some(({ holds }) => holds.mayFail);
  return mustStop ? [validation(specs)] : separate;
}
