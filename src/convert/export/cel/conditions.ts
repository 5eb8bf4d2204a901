import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { OPERATOR_NAMES } from '../../../expression/operators.js';
import { parsePath } from '../../../expression/path-syntax.js';
import { withBound, type Setting } from '../setting.js';
import { not, type Code } from './code.js';
import { inOrder, negatedSlack, operandSlack, quantifier, type Slack } from './logic.js';
import { OPERATORS } from './operators.js';
import { celCondition } from './own-cel.js';
import { walk } from './paths.js';
import type { Term } from './term.js';

export const operatorsOf = (spec: ConditionSpec): typeof OPERATOR_NAMES =>
  OPERATOR_NAMES.filter((name) => spec[name] !== undefined);

export const pathOf = (spec: ConditionSpec): string | undefined =>
  spec.path ?? spec.every ?? spec.some ?? spec.none;

function junction(decisive: boolean, specs: readonly ConditionSpec[], setting: Setting, slack: Slack): Code {
  const operands = specs.map((spec, at) =>
    condition(spec, setting, at === specs.length - 1 ? slack : operandSlack(slack, decisive)),
  );
  return inOrder(decisive, operands, slack);
}

export const allOf = (specs: readonly ConditionSpec[], setting: Setting, slack: Slack): Code =>
  junction(false, specs, setting, slack);

/** Whether one value of a condition's path passes its operators and its `satisfies`. */
export function passes(value: Term, spec: ConditionSpec, outer: Setting, slack: Slack): Code {
  const setting = withBound(outer, spec.as, value);
  const tests = operatorsOf(spec).map((name) => OPERATORS[name][1](value, spec[name] ?? null, setting));
  return inOrder(false, [...tests, allOf(spec.satisfies ?? [], setting, slack)], slack);
}

export function condition(spec: ConditionSpec, setting: Setting, slack: Slack): Code {
  const path = pathOf(spec);
  if (path !== undefined) {
    const decisive = spec.some !== undefined || spec.none !== undefined;
    const own = spec.none === undefined ? slack : negatedSlack(slack);
    const inner = spec.path === undefined ? operandSlack(own, decisive) : own;
    const result = walk(parsePath(path), setting, {
      fold: quantifier(decisive, setting.builder, own, setting.loopRefusal),
      as: spec.as,
      visit: (value) => passes(value, spec, setting, inner),
    });
    return spec.none === undefined ? result : not(result);
  }
  if (spec.cel !== undefined) return celCondition(spec.cel, setting);
  if (spec.not) return not(condition(spec.not, setting, negatedSlack(slack)));
  return junction(spec.any !== undefined, spec.any ?? spec.all ?? [], setting, slack);
}
