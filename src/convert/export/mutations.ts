import type { PolicySet } from '../../engine/policy-set.js';
import { Context } from '../../expression/context.js';
import { parsePath } from '../../expression/path-syntax.js';
import type { Read } from '../../expression/reads.js';
import { EACH, type ReadStep } from '../../k8s/field-set.js';
import { POD } from '../../k8s/kinds.js';
import type { Rule } from '../../policy/policy.js';
import { isObject, type Value } from '../../util/json.js';
import { Untranslatable } from './vap-builder.js';

/** A place in the object, with everything below it. */
type Stem = readonly ReadStep[];

const isTemplate = (text: string): boolean => text.includes('{{');

function stemsSet(value: Value): Stem[] {
  const fields = isObject(value) ? Object.entries(value) : [];
  if (fields.length === 0 || fields.some(([key]) => isTemplate(key))) return [[]];
  return fields.flatMap(([key, inner]) => stemsSet(inner).map((stem) => [key, ...stem]));
}

/** Up to the first step that may be an index, since adding or removing an item moves the others. */
function stemOfPointer(pointer: string): Stem {
  const keys = pointer.split('/').slice(1);
  const end = keys.findIndex((key) => /^(\d+|-)$|~/.test(key) || isTemplate(key));
  return pointer.startsWith('/') ? keys.slice(0, end < 0 ? undefined : end) : [];
}

/** Where a mutation may write. Never too little. */
function stemsWritten({ spec: { forEach, mutate = {} } }: Rule): Stem[] {
  const { merge, defaults, patch = [] } = mutate;
  const pointers = patch.flatMap((operation) => [
    operation.path,
    ...('from' in operation && operation.from ? [operation.from] : []),
  ]);
  const stems = [
    ...[merge, defaults].flatMap((fields) => (fields ? stemsSet(fields) : [])),
    ...pointers.map(stemOfPointer),
  ];
  if (!forEach) return stems;
  const { root, steps } = parsePath(forEach.path);
  if (steps.some(({ type }) => type === 'descend')) return [[]];
  const elements = Context.start({}, []).resolve({
    root,
    steps: steps.map((step) => (step.type === 'key' ? step.key : EACH)),
  });
  return elements.flatMap((element) => stems.map((stem) => [...element.steps, ...stem]));
}

const overlap = (left: Stem, right: Stem): boolean =>
  left.every((step, at) => at >= right.length || step === right[at] || step === EACH || right[at] === EACH);

/** A template is judged as its pod would be after mutation, which CEL can't imitate. */
export function refuseMutatedReads(reads: readonly Read[], set: PolicySet): void {
  const ofPod = reads.filter(({ root }) => root === 'object' || root === 'oldObject');
  for (const { rule } of set.reachedBy('mutate', POD, '', 'CREATE', '')) {
    const stems = rule.behaviour.steering ? [['spec', 'affinity']] : stemsWritten(rule);
    if (rule.action === 'Deny' && stems.some((stem) => ofPod.some(({ steps }) => overlap(stem, steps))))
      throw new Untranslatable(`${rule.id} may first change what it reads of the pod, and CEL can't mutate`);
  }
}
