import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { OPERATOR_NAMES } from '../../../expression/operators.js';
import { parsePath } from '../../../expression/path-syntax.js';
import { withBound, type TranslationEnv } from '../environment.js';
import { not, type CelExpr } from '../../cel-printer.js';
import { inOrder, negatedTolerance, operandTolerance, quantifier, type ErrorTolerance } from './logic.js';
import { OPERATOR_TRANSLATIONS } from './operators.js';
import { translateCelCondition } from './rule-cel.js';
import { walkPath } from './paths.js';
import type { SymbolicValue } from './symbolic-value.js';

export const operatorsOf = (spec: ConditionSpec): typeof OPERATOR_NAMES =>
  OPERATOR_NAMES.filter((name) => spec[name] !== undefined);

export const pathOf = (spec: ConditionSpec): string | undefined =>
  spec.path ?? spec.every ?? spec.some ?? spec.none;

function junction(
  decisive: boolean,
  specs: readonly ConditionSpec[],
  env: TranslationEnv,
  tolerance: ErrorTolerance,
): CelExpr {
  const operands = specs.map((spec, at) =>
    translateCondition(
      spec,
      env,
      at === specs.length - 1 ? tolerance : operandTolerance(tolerance, decisive),
    ),
  );
  return inOrder(decisive, operands, tolerance);
}

export const allConditions = (
  specs: readonly ConditionSpec[],
  env: TranslationEnv,
  tolerance: ErrorTolerance,
): CelExpr => junction(false, specs, env, tolerance);

/** Whether one value of a condition's path passes its operators and its `satisfies`. */
export function passes(
  value: SymbolicValue,
  spec: ConditionSpec,
  outer: TranslationEnv,
  tolerance: ErrorTolerance,
): CelExpr {
  const env = withBound(outer, spec.as, value);
  const tests = operatorsOf(spec).map((name) =>
    OPERATOR_TRANSLATIONS[name][1](value, spec[name] ?? null, env),
  );
  return inOrder(false, [...tests, allConditions(spec.satisfies ?? [], env, tolerance)], tolerance);
}

export function translateCondition(
  spec: ConditionSpec,
  env: TranslationEnv,
  tolerance: ErrorTolerance,
): CelExpr {
  const path = pathOf(spec);
  if (path !== undefined) {
    const decisive = spec.some !== undefined || spec.none !== undefined;
    const own = spec.none === undefined ? tolerance : negatedTolerance(tolerance);
    const inner = spec.path === undefined ? operandTolerance(own, decisive) : own;
    const result = walkPath(parsePath(path), env, {
      combiner: quantifier(decisive, env.builder, own, env.loopRefusal),
      as: spec.as,
      visit: (value) => passes(value, spec, env, inner),
    });
    return spec.none === undefined ? result : not(result);
  }
  if (spec.cel !== undefined) return translateCelCondition(spec.cel, env);
  if (spec.not) return not(translateCondition(spec.not, env, negatedTolerance(tolerance)));
  return junction(spec.any !== undefined, spec.any ?? spec.all ?? [], env, tolerance);
}
