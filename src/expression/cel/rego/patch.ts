// `json.patch`. A mutation's patch is more lenient than RFC 6902, and works on JSON, which has no sets or exact integers.
import { equals } from '../compare.js';
import type { Overload } from '../library/overload.js';
import { fail, type Meter } from '../meter.js';
import { asKey, entryOf, isCelList, isCelMap, lift, type Val } from '../values.js';
import { objectOfPairs } from './collections.js';
import { definePartial } from './define.js';
import { isRegoSet, sortedEntries } from './order.js';
import { stepsIn, type PointerSteps } from './pointers.js';

type Change = { readonly op: 'add' | 'replace'; readonly value: Val } | { readonly op: 'remove' };

/** NaN if the step names no place in a list. */
function positionOf(step: Val, list: readonly unknown[]): number {
  const key = asKey(step);
  return key === '-' ? list.length : /^(0|[1-9]\d*)$/.test(String(key)) ? Number(key) : NaN;
}

function childOf(parent: Val | undefined, step: Val): Val | undefined {
  if (parent === undefined) return undefined;
  if (isRegoSet(parent)) fail('json.patch within a set is not translated');
  if (!isCelList(parent)) return isCelMap(parent) ? entryOf(parent, asKey(step)) : undefined;
  const at = positionOf(step, parent);
  return at < parent.length ? lift(parent[at]) : undefined;
}

function changed(node: Val, steps: PointerSteps, change: Change, meter: Meter, depth = 0): Val | undefined {
  meter.visit(depth);
  const step = steps[depth];
  if (step === undefined) return change.op === 'remove' ? undefined : change.value;
  const [child, isLast] = [childOf(node, step), depth === steps.length - 1];
  const isAdded = isLast && change.op === 'add';
  if (child === undefined && !isAdded) return undefined;
  const value = changed(child ?? null, steps, change, meter, depth + 1);
  if (value === undefined && !isLast) return undefined;
  const values = value === undefined ? [] : [value];
  if (isCelList(node)) {
    meter.spend(node.length);
    const at = positionOf(step, node);
    return at <= node.length ? node.toSpliced(at, isAdded ? 0 : 1, ...values) : undefined;
  }
  if (!isCelMap(node)) return undefined;
  const others = sortedEntries(node, meter).filter(([key]) => key !== asKey(step));
  return objectOfPairs([...others, ...values.map((one) => [step, one])], meter);
}

function patched(root: Val, operation: Val, meter: Meter): Val | undefined {
  const [op, path, from, value] = ['op', 'path', 'from', 'value'].map((field) =>
    isCelMap(operation) ? entryOf(operation, field) : undefined,
  );
  const [target, source] = [path, from].map((pointer) => stepsIn(pointer ?? null, meter));
  if (!target) return undefined;
  if (op === 'remove') return changed(root, target, { op }, meter);
  if (op === 'move' || op === 'copy') {
    const found = source?.reduce(childOf, root);
    if (!source || found === undefined) return undefined;
    const rest = op === 'move' ? changed(root, source, { op: 'remove' }, meter) : root;
    return rest === undefined ? undefined : changed(rest, target, { op: 'add', value: found }, meter);
  }
  if (value === undefined) return undefined;
  if (op === 'add' || op === 'replace') return changed(root, target, { op, value }, meter);
  const found = target.reduce(childOf, root);
  return op === 'test' && found !== undefined && equals(found, value, meter) ? root : undefined;
}

export const REGO_PATCH: Overload = definePartial('json_patch', ['dyn', 'list'], (document, patch, meter) =>
  patch.reduce<Val | undefined>(
    (root, operation) => (root === undefined ? undefined : patched(root, lift(operation), meter)),
    document,
  ),
);
