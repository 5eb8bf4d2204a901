import { isList, isObject, type Json, type JsonObject } from './json.js';
import { escapePointer, type PatchOperation } from './json-patch.js';

/**
 * The plain RFC 6902 patch that turns `before` into `after`. Parts that the two share are not visited,
 * so the cost follows the change rather than the object.
 */
export function diffPatch(before: Json, after: Json): PatchOperation[] {
  return [...diff(before, after, '')];
}

function* diff(before: Json, after: Json, path: string): Generator<PatchOperation> {
  if (before === after) return;
  if (isList(before) && isList(after)) yield* diffLists(before, after, path);
  else if (isObject(before) && isObject(after)) yield* diffObjects(before, after, path);
  else yield { op: 'replace', path, value: after };
}

function* diffObjects(before: JsonObject, after: JsonObject, path: string): Generator<PatchOperation> {
  for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const old = Object.hasOwn(before, key) ? before[key] : undefined;
    const value = Object.hasOwn(after, key) ? after[key] : undefined;
    if (old === value) continue;
    const at = `${path}/${escapePointer(key)}`;
    if (value === undefined) yield { op: 'remove', path: at };
    else if (old === undefined) yield { op: 'add', path: at, value };
    else yield* diff(old, value, at);
  }
}

function* diffLists(
  before: readonly Json[],
  after: readonly Json[],
  path: string,
): Generator<PatchOperation> {
  // Setting the shared tail aside makes an insertion or a removal one operation.
  let oldEnd = before.length;
  let newEnd = after.length;
  while (oldEnd > 0 && newEnd > 0 && before[oldEnd - 1] === after[newEnd - 1]) {
    oldEnd--;
    newEnd--;
  }
  for (let at = 0; at < newEnd; at++) {
    const value = after[at] ?? null;
    if (at < oldEnd) yield* diff(before[at] ?? null, value, `${path}/${at}`);
    else yield { op: 'add', path: `${path}/${at}`, value };
  }
  for (let at = oldEnd - 1; at >= newEnd; at--) yield { op: 'remove', path: `${path}/${at}` };
}
