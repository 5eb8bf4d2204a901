import { dig, listAt, objectAt, own, textAt, type Json } from '../../util/json.js';
import { displayNameOf, nameOf, type KubeObject } from '../kube-object.js';
import type { Workload } from '../workloads.js';
import { labelsOfJob } from './create.js';
import { editAt, fill } from './edit.js';
import { adding } from './plugins/index.js';
import { NOT_READY, UNREACHABLE } from './plugins/tolerations.js';

type Controller = (pod: KubeObject, workload: KubeObject) => KubeObject;

/** Stands in for the hash of a template. */
const SOME_HASH = 'bcdf245678';

const deployment: Controller = (pod) =>
  fill(pod, { metadata: { labels: { 'pod-template-hash': SOME_HASH } } });

const statefulSet: Controller = (pod, set) => {
  const index = JSON.stringify(dig(set, 'spec', 'ordinals', 'start') ?? 0);
  const name = `${displayNameOf(set)}-${index}`;
  const labels = {
    'controller-revision-hash': `${displayNameOf(set)}-${SOME_HASH}`,
    'statefulset.kubernetes.io/pod-name': name,
    'apps.kubernetes.io/pod-index': index,
  };
  const claims = new Set(listAt(set, 'spec', 'volumeClaimTemplates').map(nameOf));
  return editAt(fill(pod, { metadata: { name, labels } }), 'spec', (spec) => {
    // The controller puts the claims first. Last, they leave the template's volumes at the indexes that messages name.
    const volumes = [
      ...listAt(spec, 'volumes').filter((volume) => !claims.has(textAt(volume, 'name') ?? '')),
      ...[...claims].map((claim) => ({
        name: claim,
        persistentVolumeClaim: { claimName: `${claim}-${name}` },
      })),
    ];
    const subdomain = textAt(set, 'spec', 'serviceName');
    return { ...spec, hostname: name, ...(subdomain && { subdomain }), ...(claims.size > 0 && { volumes }) };
  });
};

const DAEMON_TAINTS = ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'];

function withDaemonTolerations(given: readonly Json[], isOnHostNetwork: boolean): Json[] {
  const wanted = [
    ...[NOT_READY, UNREACHABLE].map((key) => ({ key, operator: 'Exists', effect: 'NoExecute' })),
    ...[...DAEMON_TAINTS, ...(isOnHostNetwork ? ['network-unavailable'] : [])].map((name) => ({
      key: `node.kubernetes.io/${name}`,
      operator: 'Exists',
      effect: 'NoSchedule',
    })),
  ];
  const isSame = (left: Json, right: Json): boolean =>
    ['key', 'operator', 'value', 'effect'].every((field) => own(left, field) === own(right, field));
  return [
    ...given.map((one) => wanted.find((other) => isSame(one, other)) ?? one),
    ...wanted.filter((one) => !given.some((other) => isSame(one, other))),
  ];
}

const daemonSet: Controller = (pod) => {
  const labels = { 'controller-revision-hash': SOME_HASH, 'pod-template-generation': '1' };
  return editAt(fill(pod, { metadata: { labels } }), 'spec', (spec) => ({
    ...spec,
    tolerations: withDaemonTolerations(listAt(spec, 'tolerations'), own(spec, 'hostNetwork') === true),
  }));
};

const job: Controller = (pod, workload) => {
  const spec = dig(workload, 'spec', 'jobTemplate', 'spec') ?? objectAt(workload, 'spec');
  const labels = own(spec, 'manualSelector') === true ? undefined : labelsOfJob(displayNameOf(workload));
  return adding(
    ['metadata', 'finalizers'],
    'batch.kubernetes.io/job-tracking',
  )(fill(pod, { metadata: { labels } }));
};

const CONTROLLERS: Readonly<Record<string, Controller>> = {
  Deployment: deployment,
  StatefulSet: statefulSet,
  DaemonSet: daemonSet,
  Job: job,
  CronJob: job,
};

/** A template's pod, with what the workload's controller adds before it sends the pod. */
export const asSentByController = (pod: KubeObject, object: KubeObject, { kind }: Workload): KubeObject =>
  CONTROLLERS[kind]?.(pod, object) ?? pod;
