import { isCrd } from '../../../k8s/custom-kinds.js';
import { kindOf, sameKind } from '../../../k8s/kinds.js';
import { nameOf } from '../../../k8s/kube-object.js';
import { deepEqual, dig, own, textAt, type JsonObject } from '../../../util/json.js';
import { raw, select } from '../../cel-printer.js';
import { convertSelectors } from '../admission-policy/match-resources.js';
import { parameterSearch } from '../admission-policy/parameters.js';
import { laidOut } from '../admission-policy/policy-layout.js';
import { policyParams } from '../builders/policies.js';
import { parseField, Unconvertible, type Conversion, type Importer, type Skipped } from '../conversion.js';
import { convertBinding } from './binding.js';
import { bindingSpecSchema, vapSpecSchema, type VapBinding } from './schema.js';

const GROUP = 'admissionregistration.k8s.io';
const isPolicy = (object: JsonObject): boolean =>
  sameKind(kindOf(object), { group: GROUP, kind: 'ValidatingAdmissionPolicy' });
const isBinding = (object: JsonObject): boolean =>
  sameKind(kindOf(object), { group: GROUP, kind: 'ValidatingAdmissionPolicyBinding' });
const isMutating = (object: JsonObject): boolean =>
  kindOf(object).group === GROUP && kindOf(object).kind.startsWith('MutatingAdmissionPolicy');

/** Throws `Unconvertible`, with a place in the binding. */
function readBinding(object: JsonObject, input: readonly JsonObject[]): VapBinding {
  const spec = parseField(bindingSpecSchema, own(object, 'spec'), ['spec']);
  const policy = input.find((one) => isPolicy(one) && nameOf(one) === spec.policyName);
  if (!policy)
    throw new Unconvertible(`add the ValidatingAdmissionPolicy ${spec.policyName} to the input`, [
      'spec',
      'policyName',
    ]);
  const first = input.find((one) => isBinding(one) && nameOf(one) === nameOf(object));
  if (!deepEqual(own(first, 'spec'), own(object, 'spec')))
    throw new Unconvertible('an earlier binding of this name differs; rename one');
  const paramKind = vapSpecSchema.shape.paramKind.safeParse(dig(policy, 'spec', 'paramKind')).data;
  if (paramKind && spec.paramRef) parameterSearch(paramKind, spec.paramRef, input, ['spec', 'paramRef']);
  return { ...spec, name: nameOf(object) };
}

function soundBinding(object: JsonObject, input: readonly JsonObject[]): VapBinding | undefined {
  try {
    return readBinding(object, input);
  } catch (error) {
    if (error instanceof Unconvertible) return undefined;
    throw error;
  }
}

function convertPolicy(object: JsonObject, input: readonly JsonObject[]): Conversion | Skipped {
  const spec = parseField(vapSpecSchema, own(object, 'spec'), ['spec']);
  const given = input.filter((one) => isBinding(one) && textAt(one, 'spec', 'policyName') === nameOf(object));
  const sound = given.flatMap((one) => soundBinding(one, input) ?? []);
  const bindings = [...new Map(sound.map((binding) => [binding.name, binding])).values()];
  if (bindings.length === 0) return { skippedBecause: 'no binding among the input puts it in force' };

  const isAlone = bindings.length === 1;
  const bound = bindings.map((binding) => ({
    name: binding.name,
    ...convertBinding(spec, binding, isAlone ? 'params' : select(raw('params'), binding.name).text, input),
  }));
  const rules = bound.flatMap((one) => one.rules);
  const notes = bound.flatMap((one) => one.notes);
  if (rules.length === 0) return { skippedBecause: notes.join('; ') };
  if (spec.auditAnnotations.length > 0) notes.push('its auditAnnotations are left out');
  return {
    annotations: {},
    notes,
    spec: laidOut({
      failurePolicy: spec.failurePolicy === 'Ignore' ? 'Ignore' : undefined,
      existingViolations: 'Deny',
      match: convertSelectors(spec.matchConstraints),
      params: policyParams(
        isAlone
          ? (bound[0]?.params ?? {})
          : Object.fromEntries(bound.map(({ name, params }) => [name, params])),
      ),
      rules,
    }),
  };
}

function convert(object: JsonObject, input: readonly JsonObject[]): Conversion | Skipped {
  if (isMutating(object))
    throw new Unconvertible('only validating policies are converted; write a mutate rule');
  if (isPolicy(object)) return convertPolicy(object, input);
  return { skippedBecause: `it is converted with ${readBinding(object, input).policyName}` };
}

export const vapImporter: Importer = {
  name: 'Kubernetes admission policy',
  expects: 'ValidatingAdmissionPolicy',
  // A binding is converted with its policy. It stands alone only to have its faults reported at their place.
  recognises: (object, input) =>
    isPolicy(object) || isMutating(object) || (isBinding(object) && !soundBinding(object, input)),
  reads: (object, input) =>
    isCrd(object) ||
    isBinding(object) ||
    input.some((one) => isPolicy(one) && sameKind(kindOf(dig(one, 'spec', 'paramKind')), kindOf(object))),
  convert,
};
