import { isKubeObject } from '../k8s/kube-object.js';
import { isList, isObject, own, textAt, type Value } from '../util/json.js';
import type { Parsed } from './source.js';

export const itemOf = (
  parent: Pick<Parsed, 'locate'>,
  value: Parsed['value'],
  ...fieldPath: (string | number)[]
): Parsed => ({
  value,
  locate: (rest, options) => parent.locate([...fieldPath, ...rest], options),
});

/** Like kubectl, takes any document with a list of `items` for a List. Empty documents yield nothing. */
export function* flatten(document: Parsed): Generator<Parsed> {
  const { value } = document;
  const items = own(value, 'items');
  if (isList(items)) {
    for (const [at, item] of items.entries())
      yield* flatten(typed(itemOf(document, item, 'items', at), value));
  } else if (isList(value) && value.some(isKubeObject)) {
    // What `jq .items` leaves of a List. One broken item must not make the others pass for something else.
    for (const [at, item] of value.entries()) yield* flatten(itemOf(document, item, at));
  } else if (value !== null && !isEmptyList(value)) {
    yield document;
  }
}

function isEmptyList(value: Value): boolean {
  const kind = textAt(value, 'kind') ?? '';
  const hasItems = isObject(value) && Object.hasOwn(value, 'items');
  return (kind === 'List' || (kind.endsWith('List') && hasItems)) && own(value, 'items') === undefined;
}

const lacksKind = ({ value }: Parsed): boolean => isObject(value) && own(value, 'kind') === undefined;

/** The items of a PodList don't say that they are Pods. */
function typed(item: Parsed, list: Value): Parsed {
  const kind = /^(.+)List$/.exec(textAt(list, 'kind') ?? '')?.[1];
  if (kind === undefined || !lacksKind(item) || !isObject(item.value)) return item;
  const apiVersion = textAt(list, 'apiVersion');
  return { ...item, value: { ...(apiVersion && { apiVersion }), ...item.value, kind } };
}

/** A List whose items are read one by one, before the fields that follow them are known. */
export class StreamedList {
  private readonly waiting: Parsed[] = [];

  /** `head` has the fields that precede `items`. */
  constructor(private readonly head: Value) {}

  *add(item: Parsed): Generator<Parsed> {
    const headSuffices = own(this.head, 'kind') !== undefined && own(this.head, 'apiVersion') !== undefined;
    if (this.waiting.length > 0 || (lacksKind(item) && !headSuffices)) this.waiting.push(item);
    else yield* flatten(typed(item, this.head));
  }

  *end(list: Value): Generator<Parsed> {
    for (const item of this.waiting) yield* flatten(typed(item, list));
  }
}
