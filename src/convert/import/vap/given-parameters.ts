// A parameter object that is among the input is copied into the policy, which then needs nothing in the cluster.
import { kindOf, sameKind, SECRET } from '../../../k8s/kinds.js';
import { LAST_APPLIED, nameOf, namespaceOf } from '../../../k8s/kube-object.js';
import { objectAt, type JsonObject } from '../../../util/json.js';
import type { ParamKind, ParamRef } from '../admission-policy/parameters.js';
import { kindsInInput } from '../input-kinds.js';

function withoutServerFields(object: JsonObject): JsonObject {
  const { name, namespace, labels } = objectAt(object, 'metadata');
  const kept = Object.entries(objectAt(object, 'metadata', 'annotations')).filter(
    ([key]) => key !== LAST_APPLIED,
  );
  const annotations = kept.length > 0 ? Object.fromEntries(kept) : undefined;
  return { ...object, metadata: { name, namespace, labels, annotations } };
}

/** Undefined unless the reference means one object, whatever the request, and that is given and no secret. */
export function givenParameter(
  paramKind: ParamKind | undefined,
  paramRef: ParamRef | undefined,
  input: readonly JsonObject[],
): JsonObject | undefined {
  const { group, kind } = kindOf(paramKind);
  if (!paramKind || !paramRef?.name || sameKind({ group, kind }, SECRET)) return undefined;
  const { name, namespace = '' } = paramRef;
  if (namespace === '' && kindsInInput(input).find({ group, kind })?.namespaced !== false) return undefined;
  const given = input.find(
    (one) =>
      one.apiVersion === paramKind.apiVersion &&
      one.kind === kind &&
      nameOf(one) === name &&
      namespaceOf(one) === namespace,
  );
  return given && withoutServerFields(given);
}
