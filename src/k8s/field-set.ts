import { formatFieldPath } from '../util/errors.js';
import { isList, isObject, setOwn, type Json, type Value } from '../util/json.js';

/** In the steps to a field: every item of a list, or every value of a map. */
export const EACH = Symbol('each');

export type ReadStep = string | typeof EACH;

export const showSteps = (steps: readonly ReadStep[]): string =>
  formatFieldPath(steps.map((step) => (step === EACH ? -1 : step))).replaceAll('[-1]', '[*]');

/** The parts of a value that something reads, as a tree. The value's own presence is always kept. */
export interface FieldSet {
  /** `keys` keeps the children without their contents; `all` keeps everything below. */
  readonly keep: 'named' | 'keys' | 'all';
  readonly named: ReadonlyMap<string, FieldSet>;
  readonly each?: FieldSet;
}

export const NO_FIELDS: FieldSet = { keep: 'named', named: new Map() };
export const ALL_FIELDS: FieldSet = { keep: 'all', named: new Map() };
export const KEYS_ONLY: FieldSet = { keep: 'keys', named: new Map() };

export function unionOf(left: FieldSet, right: FieldSet | undefined): FieldSet {
  if (!right || right === left) return left;
  if (left.keep === 'all' || right.keep === 'all') return ALL_FIELDS;
  const named = new Map(left.named);
  for (const [key, fields] of right.named) named.set(key, unionOf(fields, named.get(key)));
  const each = left.each ? unionOf(left.each, right.each) : right.each;
  return { keep: left.keep === 'keys' ? 'keys' : right.keep, named, each };
}

/** By halves, because each union copies its left side. */
export function unionOfAll(sets: readonly FieldSet[]): FieldSet {
  if (sets.length <= 1) return sets[0] ?? NO_FIELDS;
  const half = sets.length >> 1;
  return unionOf(unionOfAll(sets.slice(0, half)), unionOfAll(sets.slice(half)));
}

export function fieldsAt(steps: readonly ReadStep[], leaf: FieldSet = ALL_FIELDS): FieldSet {
  return steps.reduceRight<FieldSet>(
    (inner, step) =>
      step === EACH ? { ...NO_FIELDS, each: inner } : { keep: 'named', named: new Map([[step, inner]]) },
    leaf,
  );
}

/** What is kept of every child, whatever its name. */
function everyChild(fields: FieldSet): FieldSet | undefined {
  if (fields.keep === 'all') return ALL_FIELDS;
  return fields.each ?? (fields.keep === 'keys' ? NO_FIELDS : undefined);
}

/** What is kept of one child, or undefined if it is dropped. */
export function childOf(fields: FieldSet, step: ReadStep): FieldSet | undefined {
  const named = step === EACH ? undefined : fields.named.get(step);
  return named ? unionOf(named, everyChild(fields)) : everyChild(fields);
}

/** Whether anything at or below `steps` is kept. */
export const reaches = (fields: FieldSet, steps: readonly ReadStep[]): boolean =>
  steps.reduce<FieldSet | undefined>((inner, step) => inner && childOf(inner, step), fields) !== undefined;

export function covers(kept: FieldSet | undefined, wanted: FieldSet | undefined): boolean {
  if (!wanted || kept?.keep === 'all') return true;
  if (!kept || wanted.keep === 'all') return false;
  return (
    covers(everyChild(kept), everyChild(wanted)) &&
    [...wanted.named].every(([key, fields]) => covers(childOf(kept, key), fields))
  );
}

export type Projection = (value: Json) => Json;

const whole: Projection = (value) => value;

/** A function that copies only `fields` out of a value. Whatever reads no more than those can't tell. */
export function projectionOf(fields: FieldSet): Projection {
  if (fields.keep === 'all') return whole;
  const children = everyChild(fields);
  const projectChild = children && projectionOf(children);
  const named = new Map(
    [...fields.named].map(([key, inner]) => [key, projectionOf(unionOf(inner, children))]),
  );
  const namedKeys = [...named.keys()];

  return (value) => {
    if (isList(value)) return projectChild ? value.map(projectChild) : [];
    if (!isObject(value)) return value;
    const copy: Record<string, Value> = {};
    for (const key of projectChild ? Object.keys(value) : namedKeys) {
      // A null is kept, since CEL can read it and can't read an absent field.
      const child = Object.hasOwn(value, key) ? value[key] : undefined;
      const project = named.get(key) ?? projectChild;
      if (child !== undefined && project) setOwn(copy, key, project(child));
    }
    return copy;
  };
}
