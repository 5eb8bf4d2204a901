import { valueAtPlace } from '../../expression/path-steps.js';
import { fieldsAt, unionOf, type FieldSet } from '../../k8s/field-set.js';
import { formatFieldPath, type FieldPath } from '../../util/errors.js';
import { textAt, type Value } from '../../util/json.js';

/** The API server gives each pod's token volume a suffix of its own, which would make it another field in every pod. */
const itemNameOf = (item: Value): string | undefined =>
  textAt(item, 'name')?.replace(/(?<=^kube-api-access-)\w{5}$/, '');

/**
 * A field with the items of its lists by name, as in `spec.containers[name="app"].ports[*].hostPort`, so that it stays
 * the same when they are reordered. Undefined if no item has a name.
 */
export function fieldByNameOf(object: Value, place: FieldPath = []): string | undefined {
  const names = place.map((step, at) =>
    typeof step === 'number' ? itemNameOf(valueAtPlace(object, place.slice(0, at + 1))) : undefined,
  );
  if (names.every((name) => name === undefined)) return undefined;
  return withItems(formatFieldPath(place), (at) =>
    names[at] === undefined ? '*' : `name=${JSON.stringify(names[at])}`,
  );
}

const STEP = /\[(\d+)\]|\['((?:\\.|[^'\\])*)'\]|([\w-]+)/gs;

/** Replaces each index of a field with what `item` gives for the number of its step. */
export function withItems(field: string, item: (step: number) => string): string {
  let step = -1;
  return field.replace(STEP, (text, index?: string) => {
    step++;
    return index === undefined ? text : `[${item(step)}]`;
  });
}

/** The reverse of `formatFieldPath`. */
export const parseFieldPath = (field: string): FieldPath =>
  [...field.matchAll(STEP)].map(([text, index, quoted]) =>
    index === undefined ? (quoted?.replace(/\\(.)/gs, '$1') ?? text) : Number(index),
  );

/** `fields`, and the name of each item of the lists that they go through. */
export function withItemNames(fields: FieldSet): FieldSet {
  if (fields.keep === 'all') return fields;
  return {
    keep: fields.keep,
    named: new Map([...fields.named].map(([key, inner]) => [key, withItemNames(inner)])),
    each: fields.each && unionOf(withItemNames(fields.each), fieldsAt(['name'])),
  };
}
