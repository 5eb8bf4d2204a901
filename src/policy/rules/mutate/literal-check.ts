import type { Context, Origin } from '../../../expression/context.js';
import { shapeOf, type Shape } from '../../../k8s/builtins.js';
import type { KindRef } from '../../../k8s/kinds.js';
import { EvaluationError } from '../../../util/errors.js';
import { isList, isObject, type Json, type JsonObject } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';
import { childShape, coerce, requireType, shapeAt } from './shape.js';

const hasTemplate = (value: Json): boolean => typeof value === 'string' && value.includes('{{');

function checkFields(value: Json, shape: Shape | undefined, context: Context): void {
  if (!shape || value === null || hasTemplate(value)) return;
  try {
    requireType(coerce(value, shape), shape, []);
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    context.error(error.message);
    return;
  }
  if (isList(value))
    value.forEach((item, index) => checkFields(item, childShape(shape, index), context.at(index)));
  for (const [key, field] of isObject(value) ? Object.entries(value) : []) {
    if (shape.type === 'object' && !shape.fields.has(key) && !hasTemplate(key)) {
      context
        .at(key)
        .warn(
          `the kind has no field "${key}" here, so the API server would drop it${suggestion(key, [...shape.fields.keys()])}`,
        );
    }
    checkFields(field ?? null, childShape(shape, key), context.at(key));
  }
}

/** Holds what a mutation writes against each built-in kind's schema, when the policy is written. */
export function checkLiteral(
  spec: { merge?: JsonObject; defaults?: JsonObject },
  kinds: readonly KindRef[],
  elements: readonly Origin[] | undefined,
  context: Context,
): void {
  const [origin] = elements ?? [];
  if (origin?.opaque) return;
  const place = (origin?.steps ?? []).map((step) => (typeof step === 'string' ? step : 0));
  for (const kind of kinds) {
    for (const field of ['merge', 'defaults'] as const)
      checkFields(spec[field] ?? null, shapeAt(shapeOf(kind), place), context.at(field));
  }
}
