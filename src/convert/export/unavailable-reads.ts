import { CLUSTER, readsAny, type RecordedRead } from '../../expression/reads.js';
import { shapeOf } from '../../k8s/builtins.js';
import { EACH } from '../../k8s/field-set.js';
import { Untranslatable, type VapBuilder } from './vap-builder.js';
import { isWholeObject, type RequestType } from './view.js';

/** What a webhook is told, and a ValidatingAdmissionPolicy is not. */
const WITHHELD = [
  ...['uid', 'object', 'oldObject'].map((key) => ['request', key]),
  ...['apiVersion', 'kind'].map((key) => ['namespaceObject', key]),
  ...['ownerReferences', 'managedFields'].map((key) => ['namespaceObject', 'metadata', key]),
];

/** Fields of built-in kinds that the API server writes as null when they are unset. */
const NULL_WHEN_UNSET = /^(rules|endpoints|ports)$|\.(sources|creationTimestamp|last\w+Time)$/;

export const needsClusterState = (reads: readonly RecordedRead[]): boolean => readsAny(reads, CLUSTER);

/** Refuses reads of what the API server withholds, and notes those that it may answer otherwise. */
export function checkReads(
  reads: readonly RecordedRead[],
  requestTypes: readonly RequestType[],
  builder: VapBuilder,
): void {
  const isSchemaKnown = requestTypes.every(
    (requestType) =>
      requestType.resource !== '*' && isWholeObject(requestType) && shapeOf(requestType.resource),
  );
  for (const { root, steps, place, presence, shallow } of reads) {
    const read = [root, ...steps];
    for (const withheld of WITHHELD) {
      if (!withheld.every((key, at) => at >= read.length || read[at] === key || read[at] === EACH)) continue;
      const name = withheld.join('.');
      if (read[withheld.length - 1] === withheld.at(-1))
        throw new Untranslatable(`it reads ${name}, which a ValidatingAdmissionPolicy can't see`);
      if (!presence && !shallow) builder.caveats.add(`the API server leaves out ${name}`);
    }
    if (place.at(-1) !== 'cel' || (root !== 'object' && root !== 'oldObject')) continue;
    const path = steps.map((step) => (step === EACH ? '*' : step));
    const mayBeNull = path.some((_, at) => NULL_WHEN_UNSET.test(path.slice(0, at + 1).join('.')));
    if (mayBeNull || (!isSchemaKnown && !['metadata', 'kind', 'apiVersion', undefined].includes(path[0])))
      builder.caveats.add(
        'to its own CEL, a field that is null is present in Kubernetes and absent in Tallygate',
      );
  }
}
