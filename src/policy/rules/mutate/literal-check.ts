import type { Context, Origin } from '../../../expression/context.js';
import { valueAtPlace } from '../../../expression/path-steps.js';
import { ServerDefaults } from '../../../k8s/api-server/server-defaults.js';
import { builtinCatalog, childShape, shapeAt, shapeOf, type Shape } from '../../../k8s/builtins.js';
import { apiVersionOf, type KindRef } from '../../../k8s/kinds.js';
import { workloadOf } from '../../../k8s/workloads.js';
import { EvaluationError, type FieldPath } from '../../../util/errors.js';
import {
  isList,
  isObject,
  objectAt,
  own,
  withValueAt,
  type Json,
  type JsonObject,
  type Value,
} from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';
import { coerce, requireType } from './shape.js';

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
    if (shape.type === 'object' && !shape.fields.has(key) && !hasTemplate(key) && key !== '$patch') {
      context
        .at(key)
        .warn(
          `the kind has no field "${key}" here, so the API server would drop it${suggestion(key, [...shape.fields.keys()])}`,
        );
    }
    checkFields(field ?? null, childShape(shape, key), context.at(key));
  }
}

/** The least of an object that has `place`, as a webhook receives it. */
function receivedWith(place: FieldPath, kind: KindRef): Value {
  const version = kind.version ?? builtinCatalog.find(kind)?.version ?? '';
  const least = place.reduceRight<Json>(
    (inner, step) => (typeof step === 'string' ? { [step]: inner } : [inner]),
    {},
  );
  const object = { ...objectAt(least), apiVersion: apiVersionOf({ ...kind, version }), kind: kind.kind };
  const podSpec = [...(workloadOf(kind)?.templateAt ?? []), 'spec'];
  return new ServerDefaults().received(
    withValueAt(object, podSpec, objectAt(object, ...podSpec)) as JsonObject,
  );
}

function warnOfFilled(defaults: Value, received: readonly Value[], context: Context): void {
  if (defaults === null || isList(defaults) || received.some((value) => value === undefined)) return;
  if (!isObject(defaults)) {
    context.warn(
      'the API server fills this in before any webhook, so the default is never applied; set it with merge instead',
    );
    return;
  }
  for (const [key, field] of Object.entries(defaults))
    warnOfFilled(
      field,
      received.map((value) => own(value, key)),
      context.at(key),
    );
}

/** Holds what a mutation writes against each built-in kind's schema, when the policy is written. */
export function checkLiteral(
  spec: { merge?: Json; strategicMerge?: Json; defaults?: Json },
  kinds: readonly KindRef[],
  elements: readonly Origin[] | undefined,
  context: Context,
): void {
  const [origin] = elements ?? [];
  if (origin?.opaque) return;
  const place = (origin?.steps ?? []).map((step) => (typeof step === 'string' ? step : 0));
  for (const kind of kinds) {
    for (const field of ['merge', 'strategicMerge', 'defaults'] as const)
      checkFields(spec[field] ?? null, shapeAt(shapeOf(kind), place), context.at(field));
  }
  if (
    isObject(spec.defaults) &&
    kinds.length > 0 &&
    kinds.every((kind) => shapeAt(shapeOf(kind), place)?.type === 'object')
  )
    warnOfFilled(
      spec.defaults,
      kinds.map((kind) => valueAtPlace(receivedWith(place, kind), place)),
      context.at('defaults'),
    );
}
