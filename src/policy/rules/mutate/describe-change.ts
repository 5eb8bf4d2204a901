import type { KubeObject } from '../../../k8s/kube-object.js';
import { containerAt, fromContainer } from '../../../k8s/pods/container-at.js';
import { formatFieldPath, type FieldPath } from '../../../util/errors.js';
import { diffPatch } from '../../../util/json-diff.js';
import { parsePointer } from '../../../util/json-patch.js';
import { quote, truncate } from '../../../util/text.js';
import type { Finding } from '../../capabilities.js';

/** More than fit in a message. */
const MOST_STEPS = 100;

const placeOf = (pointer: string): FieldPath =>
  parsePointer(pointer).map((step) => (/^\d+$/.test(step) ? Number(step) : step));

/** A field as its manifest has it, and in a container by that container's name. */
function fieldAt(place: FieldPath, object: KubeObject): string {
  const field = formatFieldPath(place);
  const container = containerAt(object, place);
  if (container === undefined) return field;
  const inside = fromContainer(field, place);
  return inside === 'the container' ? `container ${container}` : `${inside} of container ${container}`;
}

/** What a `mutate` rule says where it changes nothing: under Warn or Audit, and in an audit. */
export function describeChange(before: KubeObject, after: KubeObject): Finding {
  const operations = diffPatch(before, after).slice(0, MOST_STEPS);
  const asPatch = operations.map(
    (step) => `${step.op} ${step.path}${'value' in step ? ` = ${quote(step.value)}` : ''}`,
  );
  const inWords = operations.map((step) =>
    'value' in step
      ? `set ${fieldAt(placeOf(step.path), after)} to ${quote(step.value)}`
      : `remove ${fieldAt(placeOf(step.path), before)}`,
  );
  return {
    message: truncate(`would be changed: ${asPatch.join('; ')}`, 1024),
    forTenant: truncate(`nothing was changed, but this rule would ${inWords.join('; ')}`, 1024),
    place: placeOf(operations[0]?.path ?? ''),
  };
}
