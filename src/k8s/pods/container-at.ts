import { formatFieldPath, type FieldPath } from '../../util/errors.js';
import { isList, own, textAt, type Value } from '../../util/json.js';
import { truncate } from '../../util/text.js';

const LISTS: readonly unknown[] = ['containers', 'initContainers', 'ephemeralContainers'];
const LONGEST_NAME = 63;

/** How many steps of a field's place lead to the container that it is in; 0 if it is in none. */
const stepsToContainer = (place: FieldPath): number =>
  place.findIndex((step, at) => typeof step === 'number' && LISTS.includes(place[at - 1])) + 1;

/** The name of the container that a field is in, in a pod or in anything that has a pod's spec. */
export function containerAt(object: Value, place: FieldPath = []): string | undefined {
  const steps = place.slice(0, stepsToContainer(place));
  const container = steps.reduce<Value>(
    (value, step) => (typeof step === 'string' ? own(value, step) : isList(value) ? value[step] : undefined),
    object,
  );
  const name = textAt(container, 'name');
  return steps.length > 0 && name ? truncate(name, LONGEST_NAME) : undefined;
}

/** A text about a field of a container, with the paths in it cut down to start at the container. */
export function fromContainer(text: string, place: FieldPath): string {
  const steps = place.slice(0, stepsToContainer(place));
  if (steps.length === 0) return text;
  // A rule that judges a template gives the path in the pod, or in the workload.
  return [steps, steps.slice(-3)]
    .map(formatFieldPath)
    .reduce((cut, path) => cut.replaceAll(`${path}.`, '').replaceAll(path, 'the container'), text);
}
