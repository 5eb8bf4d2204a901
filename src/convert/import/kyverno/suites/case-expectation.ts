// What a result expects, as a GateTest says it.
import type { KindCatalog } from '../../../../k8s/kinds.js';
import { labelsOf, nameOf, namespaceOf, type KubeObject } from '../../../../k8s/kube-object.js';
import type { FieldPath } from '../../../../util/errors.js';
import { deepEqual, withValueAt, type JsonObject } from '../../../../util/json.js';
import { Unconvertible } from '../../conversion.js';
import { objectIdentity, placedObject } from './resources.js';
import type { CliResult } from './schema.js';
import type { ResultSubject } from './subject.js';

export interface ExpectedResult {
  readonly verdict: NonNullable<CliResult['result']>;
  readonly patched?: readonly KubeObject[];
  readonly generated?: readonly KubeObject[];
}

function withoutKyvernoLabels(object: KubeObject): KubeObject {
  const labels = Object.entries(labelsOf(object));
  const kept = labels.filter(
    ([key, value]) =>
      !key.startsWith('generate.kyverno.io/') &&
      !(key === 'app.kubernetes.io/managed-by' && value === 'kyverno'),
  );
  return kept.length === labels.length
    ? object
    : (withValueAt(object, ['metadata', 'labels'], Object.fromEntries(kept)) as KubeObject);
}

/** One file may hold what is generated for several triggers, and each rule makes one object for each. */
function generatedFor(
  trigger: KubeObject,
  objects: readonly KubeObject[],
  count: number,
  place: FieldPath,
): readonly KubeObject[] {
  const hints = [
    (one: KubeObject) => [nameOf(trigger), namespaceOf(trigger)].includes(namespaceOf(one)),
    (one: KubeObject) => nameOf(one).includes(nameOf(trigger)),
  ];
  const left = hints.reduce(
    (some, fits) => (some.length > count && some.some(fits) ? some.filter(fits) : some),
    objects,
  );
  if (left.length <= count) return left;
  throw new Unconvertible(
    `it is unclear which of the generated objects belong to ${nameOf(trigger)}; give it a result and a file of its own`,
    place,
  );
}

export function caseExpectation(
  { verdict, patched, generated }: ExpectedResult,
  { type, ruleIds: of, sourceRules }: ResultSubject,
  resource: KubeObject,
  catalog: KindCatalog,
  place: FieldPath,
): JsonObject {
  const isFailure = verdict === 'fail' || verdict === 'warn';
  if (verdict === 'error') return { of, outcome: 'error' };
  if (isFailure && type !== 'validate')
    throw new Unconvertible(
      `a ${type} rule is never violated; expect error, or skip if it should do nothing`,
      place,
    );
  if (type === 'generate') {
    if (verdict === 'skip') return { of, outcome: 'none' };
    const objects = generated?.map((one) => withoutKyvernoLabels(placedObject(one, catalog)));
    const whole = objects && { exact: true, generated: generatedFor(resource, objects, of.length, place) };
    return { of, outcome: 'generated', ...whole };
  }

  const mutated = patched
    ?.map((one) => placedObject(one, catalog))
    .find((one) => objectIdentity(one) === objectIdentity(resource));
  // Kyverno passes a result whose patched resource it can't find, without looking at it.
  if (patched && !mutated && type === 'mutate' && verdict === 'pass')
    throw new Unconvertible(
      `the patched resources have no ${objectIdentity(resource)}; add it to their file`,
      place,
    );
  const whole = mutated && { exact: true, mutated };
  if (type === 'validate') return { of, outcome: isFailure ? 'violated' : 'none', ...whole };
  if (verdict === 'skip') return { of, outcome: 'none', ...whole };
  // A MutatingPolicy passes even if it changes nothing.
  if (sourceRules.length > 0 && !deepEqual(mutated, resource)) return { of, outcome: 'changed', ...whole };
  if (whole) return { of, ...whole };
  throw new Unconvertible('a MutatingPolicy passes whatever it does; add patchedResources', place);
}
