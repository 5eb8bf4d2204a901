import { valueAtPlace } from '../expression/path-steps.js';
import { asSentByController } from '../k8s/api-server/controllers.js';
import { preparedPod } from '../k8s/api-server/create-pod.js';
import { decoded } from '../k8s/api-server/decode.js';
import { afterPlugins } from '../k8s/api-server/plugins/index.js';
import { POD } from '../k8s/kinds.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { isRetired } from '../k8s/owners.js';
import { inWorkloadTerms, podOf, workloadOf } from '../k8s/workloads.js';
import type { Finding } from '../policy/capabilities.js';
import { formatFieldPath } from '../util/errors.js';
import { deepEqual, objectAt, withValueAt } from '../util/json.js';
import { derived, type ObjectView } from './object-views.js';
import { asDueToDefault } from './verdict.js';

/** A workload, as the pod that its template would make once the API server and `mutate` have had their say. */
export function templateView(
  direct: ObjectView,
  mutate: (pod: ObjectView) => KubeObject,
): ObjectView | undefined {
  const { object: owner, oldObject: oldOwner, env, namespace } = direct.subject;
  const workload = workloadOf(direct.kind);
  const pod = workload && podOf(owner, workload);
  if (!pod || (direct.operation === 'AUDIT' && isRetired(owner))) return undefined;

  const { listers } = env;
  const received = (object: KubeObject): KubeObject =>
    listers ? afterPlugins(decoded(object), listers) : object;
  const mutated = (object: KubeObject): KubeObject =>
    mutate({ kind: POD, operation: 'CREATE', subject: derived(direct, object), owner: direct });
  const sent = (written: KubeObject, by: KubeObject): KubeObject => {
    const placed = withValueAt(written, ['metadata', 'namespace'], namespace) as KubeObject;
    return listers ? received(asSentByController(placed, by, workload)) : written;
  };
  const admitted = (object: KubeObject): KubeObject => {
    const once = mutated(object);
    if (!listers) return once;
    // The API server runs its plugins again on a patched object, and if they add to it, the webhook too.
    const completed = once === object ? once : received(once);
    return preparedPod(deepEqual(completed, once) ? once : received(mutated(completed)));
  };

  const oldPod = oldOwner && podOf(oldOwner, workload);
  const given = sent(pod, owner);
  const object = admitted(given);
  const isUnchanged = deepEqual(pod, oldPod);
  return {
    kind: POD,
    operation: direct.operation,
    subject: derived(direct, object, isUnchanged ? object : oldPod && admitted(sent(oldPod, oldOwner))),
    workload,
    owner: direct,
    isFilledIn: (place) => valueAtPlace(pod, place) === undefined && valueAtPlace(given, place) !== undefined,
    isNewTemplate: !isUnchanged,
  };
}

/** A workload, as a pod that has its template's metadata and spec, and nothing else. */
export function writtenTemplateView(direct: ObjectView): ObjectView | undefined {
  const { object: owner, oldObject: oldOwner } = direct.subject;
  const workload = workloadOf(direct.kind);
  if (!workload || (direct.operation === 'AUDIT' && isRetired(owner))) return undefined;
  const podIn = (object: KubeObject): KubeObject => ({
    // The API server gives every template a metadata.
    metadata: {},
    ...objectAt(object, ...workload.templateAt),
    apiVersion: 'v1',
    kind: POD.kind,
  });
  const [pod, oldPod] = [podIn(owner), oldOwner && podIn(oldOwner)];
  const subject = derived(direct, pod, oldPod);
  return {
    kind: POD,
    operation: direct.operation,
    subject,
    workload,
    owner: direct,
    isNewTemplate: !deepEqual(pod, oldPod),
  };
}

/** Findings about a template's pod, with their fields as the workload has them. */
export function inWorkload(findings: Finding[], { workload, isFilledIn }: ObjectView): Finding[] {
  if (!workload) return findings;
  return findings.map(({ message, forTenant, place = [], container }) => {
    const inPod = formatFieldPath(place);
    const moved = inWorkloadTerms(place, workload);
    const move = (text: string): string =>
      inPod !== '' && text.startsWith(inPod) ? formatFieldPath(moved) + text.slice(inPod.length) : text;
    const finding = {
      message: move(message),
      forTenant: forTenant && move(forTenant),
      place: moved,
      container,
    };
    return isFilledIn?.(place) ? asDueToDefault(finding) : finding;
  });
}
