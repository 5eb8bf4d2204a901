import type { Diagnostic } from '../../expression/context.js';
import { valueAtPlace } from '../../expression/path-steps.js';
import { CONTAINER_ROOTS, isComputedRoot } from '../../expression/pod-roots.js';
import type { RecordedRead } from '../../expression/reads.js';
import { builtinCatalog, shapeOfAnyKind } from '../../k8s/builtins.js';
import { EACH, showSteps, type ReadStep } from '../../k8s/field-set.js';
import type { FieldPath } from '../../util/errors.js';
import { toText } from '../../util/text.js';
import {
  fieldBelow,
  isFound,
  ofEveryField,
  typedBelow,
  UNTYPED,
  type WhyAbsent,
  type Field,
  type Typed,
} from './outline/fields.js';
import { typeOfPath } from './outline/names.js';
import type { Outline, OutlinedPath } from './outline/outline.js';
import { warningAt } from './warning.js';

/** What `flatten()` gives is recorded both as items and as items of items, since reads know no types. */
function follow(start: Field, steps: readonly ReadStep[], flattens: boolean): Field | WhyAbsent {
  let found: Field | WhyAbsent = start;
  for (const step of steps) {
    if (flattens && isFound(found) && found.shape.type === 'list' && step !== EACH)
      found = fieldBelow(found, EACH);
    if (flattens && isFound(found) && found.shape.type === 'scalar' && step === EACH) return found;
    if (isFound(found)) found = fieldBelow(found, step);
  }
  return found;
}

function whyNeverFound(start: Typed, steps: readonly ReadStep[], flattens = false): string | undefined {
  const absence = ofEveryField(start, (field) => {
    const found = follow(field, steps, flattens);
    return isFound(found) ? undefined : found;
  });
  const owners = absence && [...new Set(start.fields.map(({ of }) => of))].join(' or ');
  return absence && `this path is never found in ${owners ?? ''}: ${absence()}`;
}

/** A read of `containers` is recorded for each list that it joins, and a mistake in it is one mistake. */
function repeatsEarlierList({ place, steps }: RecordedRead, previous: RecordedRead | undefined): boolean {
  const later: readonly unknown[] = CONTAINER_ROOTS.containers.slice(1);
  return (
    previous?.place === place &&
    later.includes(steps[1]) &&
    showSteps(steps.slice(2)) === showSteps(previous.steps.slice(2))
  );
}

/** For a subresource these test the object, while `object` is the body. Their own warnings are with the filters'. */
const FILTER_FIELDS: readonly unknown[] = ['names', 'objectSelector', 'namespaceSelector', 'selector'];

/** What a CEL expression's reads don't show of it. */
interface Source {
  readonly flattens: boolean;
  /** One that asks for `kind` may be written for more kinds than the rule matches. */
  readonly otherKinds: readonly Field[];
}

function sourceAt(place: FieldPath, { spec }: Outline): Source {
  const text = place.at(-1) === 'cel' ? toText(valueAtPlace(spec, place.slice(1))) : '';
  const words = new Set(/\.\??kind\b/.test(text) ? text.match(/(?<=['"])\w+(?=['"])/g) : []);
  return {
    flattens: text.includes('.flatten('),
    otherKinds: [...words]
      .flatMap((word) => builtinCatalog.named(word))
      .map((kind) => ({ shape: shapeOfAnyKind(kind), of: kind.kind, steps: [] })),
  };
}

function aboutRead(
  { root, steps }: RecordedRead,
  { names }: Outline,
  { flattens, otherKinds }: Source,
): string | undefined {
  if (root === 'variables') {
    const [name, ...below] = steps;
    const variable = `variables.${String(name)}`;
    const typed = names(variable) ?? UNTYPED;
    const isList = ofEveryField(typed, ({ shape }) => shape.type === 'list' || undefined);
    return isList && !flattens && typeof below[0] === 'string'
      ? `${variable} is a list; write ${variable}[*].${below[0]}`
      : whyNeverFound(typed, below, flattens);
  }
  if (root === 'namespace' && steps.length > 0)
    return `namespace is only the name; for the Namespace, write namespaceObject.${showSteps(steps)}`;
  const why = whyNeverFound(names(root) ?? UNTYPED, steps, flattens);
  const isForOtherKind =
    (root === 'object' || root === 'oldObject') &&
    otherKinds.some((field) => isFound(follow(field, steps, flattens)));
  if (why !== undefined) return isForOtherKind ? undefined : why;
  if (!isComputedRoot(root)) return undefined;
  const hasPod = typedBelow(typedBelow(names('object') ?? UNTYPED, 'spec'), 'containers').fields.length > 0;
  return hasPod
    ? undefined
    : `${root} is empty for anything but a pod; match Pod, with podTemplates to judge workloads too`;
}

/** In a lookup, `object` is what is looked up, and so these are not among the rule's reads. */
function aboutSearch({ syntax: { root, steps }, names }: OutlinedPath): string | undefined {
  const end = steps.findIndex(({ type }) => type === 'descend');
  const known = (end < 0 ? steps : steps.slice(0, end)).map((step) =>
    step.type === 'key' ? step.key : EACH,
  );
  return root === 'object' ? whyNeverFound(names(root) ?? UNTYPED, known) : undefined;
}

function aboutUse({ use, syntax, names }: OutlinedPath): string | undefined {
  const { text } = syntax;
  return ofEveryField(typeOfPath(syntax, names), ({ shape }) => {
    if (shape.type === 'list' && ['sum', 'keys', 'names', 'by'].includes(use))
      return `${text} is a list, and would be taken as one value; for each of its items, write ${text}[*]`;
    if ((use === 'sum' || use === 'names') && (shape.type === 'map' || shape.type === 'object'))
      return `${text} is a map, not ${use === 'sum' ? 'an amount; name a field of it' : `a name; write ${text}.name`}`;
    const isAmount =
      shape.type !== 'scalar' ||
      !(shape.scalar === 'boolean' || shape.allowed || shape.format === 'date-time');
    return use === 'sum' && !isAmount
      ? `${text} is never an amount; to count objects, leave out sum and test it in match.where`
      : undefined;
  });
}

/** Paths that the schemas rule out: a rule that reads one would silently never fire. */
export function* pathWarnings(outline: Outline): Iterable<Diagnostic> {
  const { reads } = outline;
  const sources = new Map<FieldPath, Source>();
  for (const [index, read] of reads.entries()) {
    if (
      read.isImplied ||
      repeatsEarlierList(read, reads[index - 1]) ||
      FILTER_FIELDS.includes(read.place.at(-1))
    )
      continue;
    const source = sources.get(read.place) ?? sourceAt(read.place, outline);
    sources.set(read.place, source);
    const message = aboutRead(read, outline, source);
    if (message) yield warningAt(read, message);
  }
  for (const path of outline.paths) {
    const message =
      (path.use === 'by' || path.use === 'labelsAt' ? aboutSearch(path) : undefined) ?? aboutUse(path);
    if (message) yield warningAt(path, message);
  }
}
