import { dig, listAt, objectAt, own, textAt, type Json, type JsonObject } from '../../util/json.js';
import { labelsOf, type KubeObject } from '../kube-object.js';
import { parseQuantity } from '../quantity.js';
import { editAt, editContainers, fill, type ObjectEdit } from './edit.js';

export function qosClassOf(spec: JsonObject): string {
  const amountsOf = (holder: Json, field: string): bigint[] =>
    ['cpu', 'memory'].map((name) => parseQuantity(dig(holder, 'resources', field, name)) ?? 0n);
  const asksForAny = (holder: Json): boolean =>
    [...amountsOf(holder, 'requests'), ...amountsOf(holder, 'limits')].some((amount) => amount > 0n);
  const isGuaranteed = (holder: Json): boolean =>
    amountsOf(holder, 'limits').every(
      (limit, at) => limit > 0n && limit === amountsOf(holder, 'requests')[at],
    );
  const holders = asksForAny(spec)
    ? [spec]
    : [...listAt(spec, 'containers'), ...listAt(spec, 'initContainers')];
  if (!holders.some(asksForAny)) return 'BestEffort';
  return holders.every(isGuaranteed) ? 'Guaranteed' : 'Burstable';
}

const GATED = {
  type: 'PodScheduled',
  status: 'False',
  reason: 'SchedulingGated',
  message: 'Scheduling is blocked due to non-empty scheduling gates',
  lastProbeTime: null,
};

/** `matchLabelKeys` and `mismatchLabelKeys` are added to the selector beside them, with the pod's own values. */
function withLabelKeys(given: JsonObject, labels: JsonObject): JsonObject {
  const term: ObjectEdit = (struct) => {
    const added = Object.entries({ matchLabelKeys: 'In', mismatchLabelKeys: 'NotIn' }).flatMap(
      ([field, operator]) =>
        listAt(struct, field).flatMap((key) => {
          const value = typeof key === 'string' ? own(labels, key) : undefined;
          return value === undefined ? [] : [{ key, operator, values: [value] }];
        }),
    );
    if (added.length === 0) return struct;
    return editAt(struct, 'labelSelector', (selector) => ({
      ...selector,
      matchExpressions: [...listAt(selector, 'matchExpressions'), ...added],
    }));
  };
  const terms: ObjectEdit = (struct) =>
    editAt(
      editAt(struct, 'requiredDuringSchedulingIgnoredDuringExecution', term),
      'preferredDuringSchedulingIgnoredDuringExecution',
      (weighted) => editAt(weighted, 'podAffinityTerm', term),
    );
  const spec = editAt(given, 'affinity', (all) =>
    editAt(editAt(all, 'podAffinity', terms), 'podAntiAffinity', terms),
  );
  return editAt(spec, 'topologySpreadConstraints', term);
}

function appArmorProfileOf(annotation = ''): JsonObject | undefined {
  if (annotation === 'unconfined') return { type: 'Unconfined' };
  if (annotation === 'runtime/default') return { type: 'RuntimeDefault' };
  const localhostProfile = /^localhost\/(.+)/.exec(annotation)?.[1];
  return localhostProfile ? { type: 'Localhost', localhostProfile } : undefined;
}

/** The annotations that came before `appArmorProfile` are copied into it. */
function withAppArmorFields(spec: JsonObject, annotations: JsonObject): JsonObject {
  const ofPod = JSON.stringify(dig(spec, 'securityContext', 'appArmorProfile'));
  return editContainers(spec, (container) => {
    const key = `container.apparmor.security.beta.kubernetes.io/${textAt(container, 'name') ?? ''}`;
    const appArmorProfile = appArmorProfileOf(textAt(annotations, key));
    const isNew = appArmorProfile && JSON.stringify(appArmorProfile) !== ofPod;
    return isNew ? fill(container, { securityContext: { appArmorProfile } }) : container;
  });
}

/** What the API server does to a new pod between the mutating webhooks and the validating ones. */
export function preparedPod(pod: KubeObject): KubeObject {
  const given = withLabelKeys(objectAt(pod, 'spec'), labelsOf(pod));
  const spec = withAppArmorFields(given, objectAt(pod, 'metadata', 'annotations'));
  const conditions = own(spec, 'schedulingGates') && [GATED];
  return { ...pod, spec, status: fill({ phase: 'Pending', qosClass: qosClassOf(spec) }, { conditions }) };
}
