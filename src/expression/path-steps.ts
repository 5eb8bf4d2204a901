import { JSONPath } from 'jsonpath-plus';
import type { Place } from '../model/errors.js';
import { dig, isList, isObject, own, type Json, type Value } from '../model/json.js';
import { looselyEqual } from './equality.js';
import type { Step } from './path-syntax.js';

/** Receives each value that a path yields. `trail` is its place, when the caller asked for places. */
export type Visit = (value: Value, trail: Place | undefined) => void;
export type Walk = (value: Value, trail: Place | undefined, visit: Visit) => void;

const itemAt = (value: Value, index: number): Value =>
  isList(value) ? (value.at(index) ?? undefined) : undefined;

/** For steps that yield one value each. */
export function compileAccessor(steps: readonly Step[]): (value: Value) => Value {
  const keys = steps.flatMap((step): Place =>
    step.type === 'key' ? [step.key] : step.type === 'index' ? [step.index] : [],
  );
  return (start) => {
    let value = start;
    for (const key of keys) value = typeof key === 'string' ? own(value, key) : itemAt(value, key);
    return value;
  };
}

function eachChild(value: Value, visit: (child: Value, key: string | number) => void): void {
  if (isList(value)) value.forEach((item, index) => visit(item ?? undefined, index));
  else if (isObject(value)) for (const key of Object.keys(value)) visit(value[key] ?? undefined, key);
}

const DESCENT_MARK = 'found';

/**
 * A copy of a value for jsonpath-plus to search, in which the wanted key has a fixed name and every other key is
 * a number. Keys are users' text, and the library would read `*`, `$` or `^` in one as syntax.
 */
function searchable(value: Json, key: string, places: Map<object, Place>, place: Place): unknown {
  if (!isList(value) && !isObject(value)) return null;
  const copy: Record<string, unknown> = {};
  if (own(value, key) !== undefined) places.set((copy[DESCENT_MARK] = {}), [...place, key]);
  let position = 0;
  eachChild(value, (child, step) => {
    if (typeof child === 'object') copy[position++] = searchable(child, key, places, [...place, step]);
  });
  return copy;
}

function descendants(value: Value, key: string): Place[] {
  if (!isList(value) && !isObject(value)) return [];
  const places = new Map<object, Place>();
  const json = searchable(value, key, places, []) as object;
  const marks = JSONPath<object[]>({ path: `$..${DESCENT_MARK}`, json, eval: false });
  return marks.map((mark) => places.get(mark) ?? []);
}

export const valueAtPlace = (value: Value, place: Place): Value =>
  place.reduce<Value>(
    (inner, step) => (typeof step === 'string' ? own(inner, step) : itemAt(inner, step)),
    value,
  );

function compileStep(step: Step, next: Walk): Walk {
  switch (step.type) {
    case 'key':
      return (value, trail, visit) => next(own(value, step.key), trail?.concat(step.key), visit);
    case 'index':
      return (value, trail, visit) => {
        const index = step.index < 0 && isList(value) ? Math.max(0, value.length + step.index) : step.index;
        next(itemAt(value, step.index), trail?.concat(index), visit);
      };
    case 'each':
      return (value, trail, visit) =>
        eachChild(value, (child, key) => next(child, trail?.concat(key), visit));
    case 'keys':
      return (value, trail, visit) =>
        eachChild(value, (child, key) => {
          if (child !== undefined) next(key, trail?.concat(key), visit);
        });
    case 'slice':
      return (value, trail, visit) => {
        if (!isList(value)) return;
        for (const index of [...value.keys()].slice(step.from, step.to)) {
          next(itemAt(value, index), trail?.concat(index), visit);
        }
      };
    case 'filter': {
      const { field, test } = step;
      const passes = (found: Value): boolean =>
        test ? looselyEqual(found, test.literal) === test.equal : found !== undefined;
      return (value, trail, visit) =>
        eachChild(value, (child, key) => {
          if (passes(dig(child, ...field))) next(child, trail?.concat(key), visit);
        });
    }
    case 'descend':
      return (value, trail, visit) => {
        for (const place of descendants(value, step.key))
          next(valueAtPlace(value, place), trail?.concat(place), visit);
      };
  }
}

export const compileWalk = (steps: readonly Step[]): Walk =>
  steps.reduceRight<Walk>(
    (next, step) => compileStep(step, next),
    (value, trail, visit) => visit(value, trail),
  );
