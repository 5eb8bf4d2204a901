import type { Context } from '../expression/context.js';
import type { RecordedRead } from '../expression/reads.js';
import { COMPUTED_ROOTS, CONTAINER_ROOTS, isComputedRoot } from '../expression/pod-roots.js';
import { shapeOf, type Shape } from '../k8s/builtins.js';
import { EACH, type ReadStep } from '../k8s/field-set.js';
import { NAMESPACE, NODE, type KindRef } from '../k8s/kinds.js';
import { formatFieldPath } from '../util/errors.js';
import { isObject, own } from '../util/json.js';
import { suggestion } from '../util/suggest.js';
import type { Lookup } from './lookup.js';

const shown = (steps: readonly ReadStep[]): string =>
  formatFieldPath(steps.map((step) => (step === EACH ? -1 : step))).replaceAll('[-1]', '[*]');

/** Why a path can't exist in a shape, if it can't. */
function whyNot(start: Shape, steps: readonly ReadStep[]): string | undefined {
  let shape: Shape | undefined = start;
  for (const [depth, step] of steps.entries()) {
    const before = shown(steps.slice(0, depth));
    if (!shape || shape.type === 'any') return undefined;
    if (shape.type === 'scalar') return `${before} is a single value, with nothing inside`;
    if (shape.type === 'list' && step !== EACH) return `${before} is a list; write ${before}[*].${step}`;
    if (shape.type === 'object' && step !== EACH && !shape.fields.has(step)) {
      return `there is no field "${step}"${before && ` in ${before}`}${suggestion(step, [...shape.fields.keys()])}`;
    }
    if (shape.type === 'object') shape = step === EACH ? undefined : shape.fields.get(step);
    else shape = shape.type === 'list' ? shape.items : shape.values;
  }
  return undefined;
}

function warnIfImpossible(steps: readonly ReadStep[], kinds: readonly KindRef[], context: Context): void {
  const reasons = kinds.map(shapeOf).map((shape) => shape && whyNot(shape, steps));
  if (reasons.length === 0 || reasons.includes(undefined)) return;
  const names = new Set(kinds.map(({ kind }) => kind));
  context.warn(`this path is never found in ${[...names].join(' or ')}: ${reasons[0] ?? ''}`);
}

function warnOfComputed({ root, steps }: RecordedRead, kinds: readonly KindRef[], context: Context): void {
  if (!isComputedRoot(root)) return;
  const why = whyNot(COMPUTED_ROOTS[root].shape, steps)?.replace(
    /^ is a list; write /,
    `it is a list; write ${root}`,
  );
  const hasNoPod = kinds.map(shapeOf).every((shape) => shape && whyNot(shape, ['spec', 'containers']));
  if (why) context.warn(`this path is never found in ${root}: ${why}`);
  else if (kinds.length > 0 && hasNoPod)
    context.warn(
      `${root} is empty for anything but a pod; match Pod, with podTemplates to judge workloads too`,
    );
}

/** A read of `containers` is recorded for each list that it joins, and a mistake in it is one mistake. */
function repeatsEarlierList({ place, steps }: RecordedRead, previous: RecordedRead | undefined): boolean {
  const later: readonly unknown[] = CONTAINER_ROOTS.containers.slice(1);
  return (
    previous?.place === place &&
    later.includes(steps[1]) &&
    shown(steps.slice(2)) === shown(previous.steps.slice(2))
  );
}

/** Without `??`, a template for a parameter that isn't there fails every time, unless something tests for it. */
function warnOfMissingParams(reads: readonly RecordedRead[], context: Context): void {
  const ofParams = reads.filter(({ root }) => root === 'params');
  for (const {
    steps: [name],
    required,
    place,
  } of ofParams) {
    if (!required || typeof name !== 'string' || own(context.params, name) !== undefined) continue;
    if (ofParams.some((other) => !other.required && (other.steps[0] ?? name) === name)) continue;
    const known = isObject(context.params) ? Object.keys(context.params) : [];
    context.movedTo(place).warn(`params has no "${name}"${suggestion(name, known)}`);
  }
}

/** Warns of paths that a built-in kind can't have: a rule that reads one would silently never fire. */
export function warnOfImpossiblePaths(
  reads: readonly RecordedRead[],
  objectKinds: readonly KindRef[],
  lookups: ReadonlyMap<string, Lookup>,
  context: Context,
): void {
  const kindsByRoot = new Map([
    ['object', objectKinds],
    ['oldObject', objectKinds],
    ['namespaceObject', [NAMESPACE]],
    ['node', [NODE]],
  ]);
  for (const read of reads.filter(
    (one, index) => !one.isImplied && !repeatsEarlierList(one, reads[index - 1]),
  )) {
    const [name, ...below] = read.steps;
    const lookup = read.root === 'variables' && typeof name === 'string' ? lookups.get(name) : undefined;
    const here = context.movedTo(read.place);
    warnOfComputed(read, objectKinds, here);
    if (!lookup?.kind) warnIfImpossible(read.steps, kindsByRoot.get(read.root) ?? [], here);
    else if (lookup.isList && typeof below[0] === 'string')
      here.warn(`variables.${String(name)} is a list; write variables.${String(name)}[*].${below[0]}`);
    else warnIfImpossible(lookup.isList ? below.slice(1) : below, [lookup.kind], here);
  }
  for (const { kind, searchReads } of lookups.values()) {
    for (const { steps, place } of searchReads)
      warnIfImpossible(steps, kind ? [kind] : [], context.movedTo(place));
  }
  warnOfMissingParams(reads, context);
}
