import { valueAtPlace } from '../expression/path-steps.js';
import { immutablePlaces } from '../k8s/api-server/immutable-fields.js';
import { NO_FIELDS } from '../k8s/field-set.js';
import { labelsOf, type KubeObject } from '../k8s/kube-object.js';
import { controllerOf, isFromController, type ControllerRef } from '../k8s/owners.js';
import { parseSelector, selects } from '../k8s/selector.js';
import { formatFieldPath, type FieldPath } from '../util/errors.js';
import { deepEqual, dig, isList, objectAt, own, type Json, type Value } from '../util/json.js';
import type { RuleRun } from './applicability.js';

/** By which a controller knows what it has made, whatever its selector says. */
const REVISION_LABELS = [
  'pod-template-hash',
  'controller-revision-hash',
  'statefulset.kubernetes.io/pod-name',
];

/** `changed`, with what `sent` has at these places. Each list or map on the way is copied once. */
function restored(changed: Value, sent: Value, places: readonly FieldPath[]): Value {
  if (places.length === 0 || changed === sent) return changed;
  if (places.some((place) => place.length === 0)) return sent;
  const byStep = new Map<string | number, FieldPath[]>();
  for (const [step = '', ...rest] of places) if (!byStep.get(step)?.push(rest)) byStep.set(step, [rest]);
  const at = (step: string | number): Value =>
    restored(valueAtPlace(changed, [step]), valueAtPlace(sent, [step]), byStep.get(step) ?? []);
  if (isList(changed)) return changed.map((item, index): Json => at(index) ?? item);
  const fields = {
    ...objectAt(changed),
    ...Object.fromEntries([...byStep.keys()].map((step) => [step, at(step)])),
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** A controller lets go of an object that its selector doesn't fit, and makes another, without end. */
function selectedLabels(
  changed: KubeObject,
  { workload, name }: ControllerRef,
  { scope }: RuleRun,
): string[] {
  const { object, namespace } = scope.subject;
  const isKept = ([key, value]: [string, Value]): boolean => own(labelsOf(changed), key) === value;
  if (Object.entries(labelsOf(object)).every(isKept)) return [];
  const source = { kind: { group: workload.group, kind: workload.kind }, namespace: '' };
  const owner = scope.view.canFetch
    ? scope.view.find({ source, fields: NO_FIELDS, live: true }, namespace, name)
    : undefined;
  const selector = parseSelector(dig(owner, 'spec', 'selector') ?? {});
  return selector.filter((one) => !selects([one], labelsOf(changed))).map(({ key }) => key);
}

/** What a controller would put right by making another object, which would be changed in turn. */
function controllerPlaces(changed: KubeObject, run: RuleRun): FieldPath[] {
  const { subject, operation, owner } = run.view;
  const ref = owner ? undefined : controllerOf(subject.object);
  if (!ref || (operation !== 'AUDIT' && !isFromController(subject.request, ref))) return [];
  return [
    ['metadata', 'ownerReferences'],
    ...[...REVISION_LABELS, ...selectedLabels(changed, ref, run)].map((key) => ['metadata', 'labels', key]),
    // A Deployment finds its ReplicaSet by comparing templates.
    ...(ref.workload.kind === 'Deployment' ? [['spec']] : []),
  ];
}

/** Where the request differs from the stored object it is refused anyway, and a mutation may be what makes them agree. */
function settledPlaces(
  changed: KubeObject,
  { view: { subject, kind, operation }, attributes }: RuleRun,
): FieldPath[] {
  const { object, oldObject } = subject;
  if (operation !== 'UPDATE' || !oldObject) return [];
  return immutablePlaces(kind, oldObject, changed, attributes.subresource).filter((place) =>
    deepEqual(valueAtPlace(object, place), valueAtPlace(oldObject, place)),
  );
}

/** A mutation's result, less the changes that would have a valid update refused, or set a controller going round. */
export function withoutHarm(changed: KubeObject, run: RuleRun): KubeObject {
  const { object } = run.view.subject;
  if (changed === object) return object;
  const harmful = [...controllerPlaces(changed, run), ...settledPlaces(changed, run)].filter(
    (place) => !deepEqual(valueAtPlace(changed, place), valueAtPlace(object, place)),
  );
  if (harmful.length > 0)
    run.scope.notes?.push(`${harmful.slice(0, 3).map(formatFieldPath).join(', ')} must stay as sent`);
  return restored(changed, object, harmful) as KubeObject;
}
