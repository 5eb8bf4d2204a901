import type { Origin } from '../../../expression/context.js';
import type { ReadStep } from '../../../k8s/field-set.js';
import { isObject, type Value } from '../../../util/json.js';

/** A place in the object, with everything below it. */
type Steps = readonly ReadStep[];

interface Edits {
  readonly merge?: Value;
  readonly strategicMerge?: Value;
  readonly defaults?: Value;
  readonly patch?: string | readonly { readonly path: string; readonly from?: string }[];
}

const isTemplate = (text: string): boolean => text.includes('{{');

function fieldsSet(value: Value): Steps[] {
  const fields = isObject(value) ? Object.entries(value) : [];
  if (fields.length === 0 || fields.some(([key]) => isTemplate(key) || key === '$patch')) return [[]];
  return fields.flatMap(([key, child]) => fieldsSet(child).map((inner) => [key, ...inner]));
}

/** Up to the first step that may be an index, since adding or removing an item moves the others. */
function fieldOfPointer(pointer: string): Steps {
  const keys = pointer.split('/').slice(1);
  const end = keys.findIndex((key) => /^(\d+|-)$|~/.test(key) || isTemplate(key));
  return pointer.startsWith('/') ? keys.slice(0, end < 0 ? undefined : end) : [];
}

/** Where a mutation may write. Never too little. */
export function fieldsWritten(
  { merge, strategicMerge, defaults, patch = [] }: Edits,
  elements: readonly Origin[] | undefined,
): Steps[] {
  const pointers =
    typeof patch === 'string'
      ? ['']
      : patch.flatMap((operation) => [operation.path, ...(operation.from ? [operation.from] : [])]);
  const fields = [
    ...[merge, strategicMerge, defaults].flatMap((edit) => (edit ? fieldsSet(edit) : [])),
    ...pointers.map(fieldOfPointer),
  ];
  return (
    elements?.flatMap(({ steps, opaque }) =>
      opaque ? [steps] : fields.map((inner) => [...steps, ...inner]),
    ) ?? fields
  );
}
