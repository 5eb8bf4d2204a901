import { JSONPath } from 'jsonpath-plus';
import type { FieldPath } from '../util/errors.js';
import { dig, isList, isObject, own, type Value } from '../util/json.js';
import { looselyEqual } from './equality.js';
import type { Step } from './path-syntax.js';

/** Receives each value that a path yields. `trail` is its place, when the caller asked for places. */
export type Visit = (value: Value, trail: FieldPath | undefined) => void;
/** Charged for searches, which may go through a whole object and yield nothing. */
interface Budget {
  spend(steps: number): void;
}
export type Walk = (value: Value, trail: FieldPath | undefined, visit: Visit, budget?: Budget) => void;

const itemAt = (value: Value, index: number): Value =>
  isList(value) ? (value.at(index) ?? undefined) : undefined;

/** For steps that yield one value each. */
export function compileAccessor(steps: readonly Step[]): (value: Value) => Value {
  const keys = steps.flatMap((step): FieldPath =>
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
  else if (isObject(value)) {
    for (const key of Object.keys(value)) if (own(value, key) !== undefined) visit(value[key], key);
  }
}

const STEPS_PER_SEARCHED_VALUE = 8;

/** What jsonpath-plus says of each value that it comes to. */
interface Descendant {
  readonly value: Value;
  /** Null for the value that the search started from. */
  readonly parent: object | null;
  readonly parentProperty: string | number;
}

/**
 * The values of `key` at any depth, parents first. jsonpath-plus evaluates the `..`, and the key is read from each
 * object that it finds: given `..key` it would report only matches, so a search in vain could not be charged.
 */
function descendants(start: Value, key: string, budget?: Budget): { value: Value; place: FieldPath }[] {
  if (!isObject(start) && !isList(start)) return [];
  const found: { value: Value; place: FieldPath }[] = [];
  const places = new Map<unknown, FieldPath>();
  // Called before the library goes into the value, so a budget that runs out ends the search.
  const callback = (_: unknown, __: unknown, { value, parent, parentProperty }: Descendant): void => {
    const place = places.get(parent)?.concat(parentProperty) ?? [];
    let scalars = 0;
    eachChild(value, (child) => (scalars += typeof child === 'object' ? 0 : 1));
    budget?.spend(STEPS_PER_SEARCHED_VALUE + place.length + scalars);
    if (value !== null) places.set(value, place);
    const wanted = own(value, key);
    if (wanted !== undefined) found.push({ value: wanted, place: [...place, key] });
  };
  JSONPath({ path: '$..', json: start, eval: false, callback });
  return found;
}

export const valueAtPlace = (value: Value, place: FieldPath): Value =>
  place.reduce<Value>(
    (inner, step) => (typeof step === 'string' ? own(inner, step) : itemAt(inner, step)),
    value,
  );

function compileStep(step: Step, next: Walk): Walk {
  switch (step.type) {
    case 'key':
      return (value, trail, visit, budget) =>
        next(own(value, step.key), trail && [...trail, step.key], visit, budget);
    case 'index':
      return (value, trail, visit, budget) => {
        const index = step.index < 0 && isList(value) ? Math.max(0, value.length + step.index) : step.index;
        next(itemAt(value, step.index), trail && [...trail, index], visit, budget);
      };
    case 'each':
      return (value, trail, visit, budget) =>
        eachChild(value, (child, key) => next(child, trail && [...trail, key], visit, budget));
    case 'keys':
      return (value, trail, visit, budget) =>
        eachChild(value, (child, key) => {
          if (child !== undefined) next(key, trail && [...trail, key], visit, budget);
        });
    case 'slice':
      return (value, trail, visit, budget) => {
        if (!isList(value)) return;
        for (const index of [...value.keys()].slice(step.from, step.to)) {
          next(itemAt(value, index), trail && [...trail, index], visit, budget);
        }
      };
    case 'filter': {
      const { field, test } = step;
      const passes = (found: Value): boolean =>
        test ? looselyEqual(found, test.literal) === test.equal : found !== undefined;
      return (value, trail, visit, budget) =>
        eachChild(value, (child, key) => {
          if (passes(dig(child, ...field))) next(child, trail && [...trail, key], visit, budget);
        });
    }
    case 'descend':
      return (value, trail, visit, budget) => {
        for (const found of descendants(value, step.key, budget))
          next(found.value, trail?.concat(found.place), visit, budget);
      };
  }
}

export const compileWalk = (steps: readonly Step[]): Walk =>
  steps.reduceRight<Walk>(
    (next, step) => compileStep(step, next),
    (value, trail, visit) => visit(value, trail),
  );
