import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { OPERATOR_NAMES, type OperatorName } from '../../../expression/operators.js';
import { isPlural, parsePath, type PathSyntax } from '../../../expression/path-syntax.js';
import { EACH } from '../../../k8s/field-set.js';
import type { FieldPath } from '../../../util/errors.js';
import { isList, type Json } from '../../../util/json.js';
import { typeOfCel } from './cel.js';
import type { Comparison, Operand } from './comparison.js';
import { EFFORT, type Effort } from './effort.js';
import { typedBelow } from './fields.js';
import { startOfPath, typedAfter, typeOfPath, withNameType, type NameTypes } from './names.js';
import { placed } from '../warning.js';

export const TEXT_OPERATORS: readonly OperatorName[] = ['startsWith', 'endsWith', 'like', 'matches'];

/** Of a long list only the start is looked at, so that it leaves effort for the other conditions. */
const MOST_OPERANDS = 500;

function operandsOf(operator: OperatorName, written: Json, place: FieldPath, effort: Effort): Operand[] {
  const isTextual = TEXT_OPERATORS.includes(operator);
  const takesList = isTextual || operator === 'in' || operator === 'notIn';
  const items =
    takesList && isList(written)
      ? placed(written.slice(0, MOST_OPERANDS), ...place)
      : [{ value: written, place }];
  return items.flatMap((item) => {
    const value = effort.constantOf(item.value);
    if (value === undefined) return [];
    // In the list of `in`, a template that gives a list is one item.
    const isSpread = isList(value) && (isTextual || (takesList && item.place === place));
    const values = isSpread ? value.slice(0, MOST_OPERANDS) : [value];
    if (!effort.spend(EFFORT.operand * values.length)) return [];
    return values.map((one) => ({ value: one, place: item.place }));
  });
}

/** `[?(@.protocol=='TCP')]` compares too. */
export function* comparisonsInPath(
  path: PathSyntax,
  names: NameTypes,
  place: FieldPath,
): Iterable<Comparison> {
  const [start, steps] = startOfPath(path, names);
  let typed = start;
  for (const step of steps) {
    if (step.type === 'filter' && step.test && step.test.literal !== null)
      yield {
        form: 'filter',
        typed: step.field.reduce(typedBelow, typedBelow(typed, EACH)),
        text: ['@', ...step.field].join('.'),
        operator: step.test.equal ? 'equals' : 'notEquals',
        operands: [{ value: step.test.literal, place }],
        place,
      };
    typed = typedAfter(typed, step);
  }
}

function* inCondition(
  spec: ConditionSpec,
  outer: NameTypes,
  effort: Effort,
  at: FieldPath,
): Iterable<Comparison> {
  if (!effort.spend(spec.cel?.length ?? 0)) return;
  let names = outer;
  const form = (['path', 'every', 'some', 'none'] as const).find((name) => spec[name] !== undefined);
  if (form) {
    const path = parsePath(spec[form] ?? '');
    const place = [...at, form];
    yield* comparisonsInPath(path, outer, place);
    const typed = typeOfPath(path, outer);
    effort.spend(EFFORT.step * path.steps.length * startOfPath(path, outer)[0].fields.length);
    // The compiler has said that it lacks `[*]`, and all else would follow from that.
    if (form !== 'path' && !isPlural(path)) return;
    names = withNameType(outer, spec.as, typed);
    for (const operator of OPERATOR_NAMES) {
      const written = spec[operator];
      if (written === undefined || operator === 'exists') continue;
      const operands = operandsOf(operator, written, [...at, operator], effort);
      yield { form, typed, text: path.text, operator, operands, place };
    }
  }
  if (spec.cel !== undefined) yield* typeOfCel(spec.cel, names, [...at, 'cel']).comparisons;
  if (spec.not) yield* inCondition(spec.not, names, effort, [...at, 'not']);
  for (const list of ['satisfies', 'all', 'any'] as const)
    yield* comparisonsIn(spec[list], names, effort, [...at, list]);
}

/** Every comparison in a list of conditions. */
export function* comparisonsIn(
  specs: readonly ConditionSpec[] | undefined,
  names: NameTypes,
  effort: Effort,
  at: FieldPath,
): Iterable<Comparison> {
  for (const { value, place } of placed(specs, ...at)) yield* inCondition(value, names, effort, place);
}
