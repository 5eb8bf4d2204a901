import type { PolicySet } from '../../engine/policy-set.js';
import type { Read } from '../../expression/reads.js';
import { EACH, type ReadStep } from '../../k8s/field-set.js';
import { POD } from '../../k8s/kinds.js';
import { capabilityOf } from '../../policy/capabilities.js';
import { Untranslatable } from './vap-builder.js';

/** A place in the object, with everything below it. */
type Subtree = readonly ReadStep[];

const overlap = (left: Subtree, right: Subtree): boolean =>
  left.every((step, at) => at >= right.length || step === right[at] || step === EACH || right[at] === EACH);

/** A template is judged as its pod would be after mutation, which CEL can't imitate. */
export function refuseMutatedReads(reads: readonly Read[], set: PolicySet): void {
  const ofPod = reads.filter(({ root }) => root === 'object' || root === 'oldObject');
  for (const { rule } of set.rulesFor('mutate', POD, '', 'CREATE', '')) {
    const written = capabilityOf(rule, 'mutate')?.fieldsWritten() ?? [];
    if (
      rule.action === 'Deny' &&
      written.some((subtree) => ofPod.some(({ steps }) => overlap(subtree, steps)))
    )
      throw new Untranslatable(`${rule.id} may first change what it reads of the pod, and CEL can't mutate`);
  }
}
