import { EvaluationError, SyntaxProblem } from './errors.js';
import { deepEqual, isIdentical, isList, isObject, type Json, type Value } from './json.js';

/** An operation of RFC 6902. */
export type PatchOperation =
  | { readonly op: 'add' | 'replace' | 'test'; readonly path: string; readonly value: Json }
  | { readonly op: 'remove'; readonly path: string; readonly optional?: boolean }
  | { readonly op: 'move' | 'copy'; readonly path: string; readonly from: string };

export const escapePointer = (segment: string | number): string =>
  String(segment).replaceAll('~', '~0').replaceAll('/', '~1');

/** The steps of an RFC 6901 pointer. */
export function parsePointer(text: string): string[] {
  if (text === '') return [];
  if (!text.startsWith('/')) {
    throw new SyntaxProblem('a JSON Pointer starts with "/", as in /metadata/labels/team');
  }
  const badEscape = text.search(/~(?![01])/);
  if (badEscape >= 0) {
    throw new SyntaxProblem('in a JSON Pointer, write "~0" for "~" and "~1" for "/"', badEscape);
  }
  const steps = text.slice(1).split('/');
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** Why an operation can't be applied; `applyPatch` adds which operation it was. */
class PatchFailure extends Error {}

/**
 * Applies RFC 6902, except that `add` creates missing parents, `add` to `/-` skips an equal item, an index
 * may be negative, and `remove` may be optional.
 * What does not change keeps its identity. (fast-json-patch works in place, and refuses `__proto__`.)
 */
export function applyPatch(target: Json, operations: readonly PatchOperation[]): Json {
  let result = target;
  for (const operation of operations) {
    try {
      result = applyOperation(result, operation);
    } catch (error) {
      if (!(error instanceof PatchFailure || error instanceof SyntaxProblem)) throw error;
      throw new EvaluationError(`can't ${operation.op} ${operation.path || 'the object'}: ${error.message}`);
    }
  }
  return operations.length > 1 && isIdentical(target, result) ? target : result;
}

function applyOperation(root: Json, operation: PatchOperation): Json {
  const steps = fromStart(root, parsePointer(operation.path));
  switch (operation.op) {
    case 'add':
      return add(root, steps, operation.value, true);
    case 'remove':
      return operation.optional && steps.reduce<Value>(child, root) === undefined
        ? root
        : remove(root, steps);
    case 'replace':
      read(root, steps);
      return update(root, steps, () => operation.value);
    case 'test':
      if (!deepEqual(read(root, steps), operation.value)) throw new PatchFailure('it has another value');
      return root;
    case 'copy':
      return add(root, steps, read(root, parsePointer(operation.from)), false);
    case 'move': {
      const from = parsePointer(operation.from);
      const value = read(root, from);
      if (operation.from === operation.path) return root;
      if (operation.path.startsWith(`${operation.from}/`))
        throw new PatchFailure("a value can't move into itself");
      return add(remove(root, from), steps, value, false);
    }
  }
}

/** A negative index counts from the end of its list. In a list that is missing or empty it is the first place. */
function fromStart(root: Json, steps: readonly string[]): string[] {
  let node: Value = root;
  return steps.map((step) => {
    const isNegative = /^-[1-9]\d*$/.test(step) && !isObject(node);
    const counted = isNegative ? String(Math.max(0, (isList(node) ? node.length : 0) + Number(step))) : step;
    node = child(node, counted);
    return counted;
  });
}

const INDEX = /^(0|[1-9]\d*)$/;

const pointerTo = (steps: readonly string[]): string =>
  steps.map((step) => `/${escapePointer(step)}`).join('') || 'the object';

/** Unlike `own`, this tells a null from an absent field, as the RFC does. */
function child(parent: Value, step: string): Value {
  if (isList(parent)) return INDEX.test(step) ? parent[Number(step)] : undefined;
  return isObject(parent) && Object.hasOwn(parent, step) ? parent[step] : undefined;
}

function read(root: Json, steps: readonly string[]): Json {
  return steps.reduce<Json>((parent, step, depth) => {
    const value = child(parent, step);
    if (value === undefined) throw new PatchFailure(`${pointerTo(steps.slice(0, depth + 1))} does not exist`);
    return value;
  }, root);
}

/** Rewrites the value at `steps`, copying its ancestors and creating those that are missing. */
function update(node: Value, steps: readonly string[], change: (value: Value) => Json, depth = 0): Json {
  const step = steps[depth];
  if (step === undefined) {
    const changed = change(node);
    return node !== undefined && isIdentical(node, changed) ? node : changed;
  }
  const parent = node ?? emptyParent(step);
  const old = child(parent, step);
  if (isList(parent)) {
    const index = indexIn(parent, steps, depth);
    const changed = update(old, steps, change, depth + 1);
    if (step === '-' && parent.some((item) => deepEqual(item, changed))) return parent;
    return changed === old ? parent : parent.toSpliced(index, 1, changed);
  }
  if (!isObject(parent))
    throw new PatchFailure(`${pointerTo(steps.slice(0, depth))} is not an object or a list`);
  const changed = update(old, steps, change, depth + 1);
  return changed === old ? parent : { ...parent, [step]: changed };
}

const emptyParent = (step: string): Json => (step === '-' || step === '0' ? [] : {});

/** The position that a step names in a list, which may be its end. */
function indexIn(list: readonly Json[], steps: readonly string[], depth: number): number {
  const step = steps[depth] ?? '';
  if (step === '-') return list.length;
  if (INDEX.test(step) && Number(step) <= list.length) return Number(step);
  const pointer = pointerTo(steps.slice(0, depth));
  throw new PatchFailure(
    `${pointer} is a list of ${list.length}; use an index within it, or "-" for its end`,
  );
}

function add(root: Json, steps: readonly string[], value: Json, lenient: boolean): Json {
  const last = steps.at(-1);
  const parents = steps.slice(0, -1);
  if (!lenient && read(root, parents) === null)
    throw new PatchFailure(`${pointerTo(parents)} does not exist`);
  const parent = parents.reduce<Value>(child, root);
  if (last === undefined || !isList(parent) || (lenient && last === '-'))
    return update(root, steps, () => value);
  return update(root, parents, () => parent.toSpliced(indexIn(parent, steps, parents.length), 0, value));
}

function remove(root: Json, steps: readonly string[]): Json {
  const last = steps.at(-1);
  if (last === undefined) throw new PatchFailure('name a field inside it');
  read(root, steps);
  return update(root, steps.slice(0, -1), (parent) =>
    isList(parent)
      ? parent.toSpliced(Number(last), 1)
      : Object.fromEntries(Object.entries(parent ?? {}).filter(([key]) => key !== last)),
  );
}
