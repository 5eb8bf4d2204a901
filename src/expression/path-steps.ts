import { JSONPath } from 'jsonpath-plus';
import type { FieldPath } from '../util/errors.js';
import { dig, isList, isObject, own, type Value } from '../util/json.js';
import { looselyEqual } from './equality.js';
import type { PathSyntax, Step } from './path-syntax.js';
import { STEPS_PER_GLANCE, type Scope } from './scope.js';

/** Receives each value that a path yields. `trail` is its place, when the caller asked for places. */
export type Visit = (value: Value, trail: FieldPath | undefined) => void;
/** `scope` is charged for wildcards, filters and searches, which may go through a whole object and yield nothing. */
export type Walk = (value: Value, trail: FieldPath | undefined, visit: Visit, scope?: Scope) => void;

const itemAt = (value: Value, index: number): Value =>
  isList(value) ? (value.at(index) ?? undefined) : undefined;

const fromStart = (value: Value, index: number): number =>
  index < 0 && isList(value) ? Math.max(0, value.length + index) : index;

/** Compiles a path in brackets. */
export type CompileKey = (path: PathSyntax) => (scope: Scope) => Value;

/** A number picks an item of a list, and like a boolean, the key that is spelt so in a map. */
function stepTo(key: Value, value: Value): string | number | undefined {
  if (key === undefined || typeof key === 'object') return undefined;
  return isList(value) && Number.isInteger(key) ? Number(key) : String(key);
}

const childAt = (value: Value, key: string | number | undefined): Value =>
  typeof key === 'string' ? own(value, key) : key === undefined ? undefined : itemAt(value, key);

/** For steps that yield one value each. */
export function compileAccessor(
  steps: readonly Step[],
  compileKey: CompileKey,
): (value: Value, scope: Scope) => Value {
  const keys = steps.flatMap<string | number | ReturnType<CompileKey>>((step) =>
    step.type === 'key'
      ? step.key
      : step.type === 'index'
        ? step.index
        : step.type === 'path'
          ? compileKey(step.path)
          : [],
  );
  return (start, scope) => {
    let value = start;
    for (const key of keys)
      value = childAt(value, typeof key === 'function' ? stepTo(key(scope), value) : key);
    return value;
  };
}

function eachChild(
  value: Value,
  scope: Scope | undefined,
  visit: (child: Value, key: string | number) => void,
): void {
  if (isList(value)) {
    scope?.spend(STEPS_PER_GLANCE * value.length);
    value.forEach((item, index) => visit(item ?? undefined, index));
  } else if (isObject(value)) {
    const keys = Object.keys(value);
    scope?.spend(STEPS_PER_GLANCE * keys.length);
    for (const key of keys) if (own(value, key) !== undefined) visit(value[key], key);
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
function descendants(start: Value, key: string, scope?: Scope): { value: Value; place: FieldPath }[] {
  if (!isObject(start) && !isList(start)) return [];
  const found: { value: Value; place: FieldPath }[] = [];
  const places = new Map<unknown, FieldPath>();
  // Called before the library goes into the value, so a budget that runs out ends the search.
  const callback = (_: unknown, __: unknown, { value, parent, parentProperty }: Descendant): void => {
    const place = places.get(parent)?.concat(parentProperty) ?? [];
    let scalars = 0;
    eachChild(value, undefined, (child) => (scalars += typeof child === 'object' ? 0 : 1));
    scope?.spend(STEPS_PER_SEARCHED_VALUE + place.length + scalars);
    if (value !== null) places.set(value, place);
    const wanted = own(value, key);
    if (wanted !== undefined) found.push({ value: wanted, place: [...place, key] });
  };
  JSONPath({ path: '$..', json: start, eval: false, callback });
  return found;
}

export const valueAtPlace = (value: Value, place: FieldPath): Value => place.reduce<Value>(childAt, value);

function compileStep(step: Step, next: Walk, compileKey?: CompileKey): Walk {
  switch (step.type) {
    case 'key':
      return (value, trail, visit, scope) =>
        next(own(value, step.key), trail && [...trail, step.key], visit, scope);
    case 'index':
      return (value, trail, visit, scope) =>
        next(itemAt(value, step.index), trail && [...trail, fromStart(value, step.index)], visit, scope);
    case 'path': {
      const keyOf = compileKey?.(step.path);
      return (value, trail, visit, scope) => {
        const key = scope && stepTo(keyOf?.(scope), value);
        next(childAt(value, key), key === undefined ? trail : trail && [...trail, key], visit, scope);
      };
    }
    case 'each':
      return (value, trail, visit, scope) =>
        eachChild(value, scope, (child, key) => next(child, trail && [...trail, key], visit, scope));
    case 'keys':
      return (value, trail, visit, scope) =>
        eachChild(value, scope, (child, key) => {
          if (child !== undefined) next(key, trail && [...trail, key], visit, scope);
        });
    case 'slice':
      return (value, trail, visit, scope) => {
        if (!isList(value)) return;
        const first = fromStart(value, step.from ?? 0);
        eachChild(value.slice(step.from, step.to), scope, (child, at) =>
          next(child, trail && [...trail, first + Number(at)], visit, scope),
        );
      };
    case 'filter': {
      const { field, test } = step;
      const passes = (found: Value): boolean =>
        test ? looselyEqual(found, test.literal) === test.equal : found !== undefined;
      return (value, trail, visit, scope) =>
        eachChild(value, scope, (child, key) => {
          if (passes(dig(child, ...field))) next(child, trail && [...trail, key], visit, scope);
        });
    }
    case 'descend':
      return (value, trail, visit, scope) => {
        for (const found of descendants(value, step.key, scope))
          next(found.value, trail?.concat(found.place), visit, scope);
      };
  }
}

export const compileWalk = (steps: readonly Step[], compileKey?: CompileKey): Walk =>
  steps.reduceRight<Walk>(
    (next, step) => compileStep(step, next, compileKey),
    (value, trail, visit) => visit(value, trail),
  );
