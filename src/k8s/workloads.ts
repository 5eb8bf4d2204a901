import type { FieldPath } from '../util/errors.js';
import { dig, isObject, listAt, objectAt, textAt } from '../util/json.js';
import { withRequestsFromLimits } from './api-server/defaults/pods.js';
import { editContainers } from './api-server/edit.js';
import { apiVersionOf, sameKind, type KindRef } from './kinds.js';
import { displayNameOf, namespaceOf, type KubeObject } from './kube-object.js';

export interface Workload extends KindRef {
  readonly templateAt: readonly string[];
  /** The kind that owns its pods, if that is not itself. */
  readonly through?: string;
  /** The ServiceAccount of its controller. */
  readonly account: string;
}

const TEMPLATE = ['spec', 'template'];

export const WORKLOADS: readonly Workload[] = [
  {
    group: 'apps',
    kind: 'Deployment',
    templateAt: TEMPLATE,
    through: 'ReplicaSet',
    account: 'deployment-controller',
  },
  { group: 'apps', kind: 'ReplicaSet', templateAt: TEMPLATE, account: 'replicaset-controller' },
  { group: 'apps', kind: 'StatefulSet', templateAt: TEMPLATE, account: 'statefulset-controller' },
  { group: 'apps', kind: 'DaemonSet', templateAt: TEMPLATE, account: 'daemon-set-controller' },
  { group: 'batch', kind: 'Job', templateAt: TEMPLATE, account: 'job-controller' },
  {
    group: 'batch',
    kind: 'CronJob',
    templateAt: ['spec', 'jobTemplate', ...TEMPLATE],
    through: 'Job',
    account: 'cronjob-controller',
  },
  { group: '', kind: 'ReplicationController', templateAt: TEMPLATE, account: 'replication-controller' },
];

export const workloadOf = (kind: KindRef): Workload | undefined =>
  WORKLOADS.find((workload) => sameKind(workload, kind));

/** The pod that a workload's template describes. Of what it will be given, it has only requests equal to its limits. */
export function podOf(object: KubeObject, workload: Workload): KubeObject | undefined {
  const template = dig(object, ...workload.templateAt);
  if (!isObject(template)) return undefined;
  const name = displayNameOf(object);
  const owner = {
    apiVersion: apiVersionOf({ ...workload, version: 'v1' }),
    kind: workload.through ?? workload.kind,
    name,
    controller: true,
  };
  const { labels, annotations, finalizers } = objectAt(template, 'metadata');
  const metadata = {
    generateName: `${name}-`,
    namespace: namespaceOf(object),
    labels,
    annotations,
    finalizers,
    ownerReferences: [owner],
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: Object.fromEntries(Object.entries(metadata).filter(([, value]) => value !== undefined)),
    spec: editContainers(objectAt(template, 'spec'), withRequestsFromLimits),
  };
}

export const inWorkloadTerms = (place: FieldPath, workload: Workload): FieldPath => [
  ...workload.templateAt,
  ...place,
];

/** The API server discards the status of a pod that is being created. */
export const asCreated = (pod: KubeObject): KubeObject => ({ ...pod, status: { phase: 'Pending' } });

export const POD_PHASES: readonly string[] = ['Pending', 'Running', 'Succeeded', 'Failed', 'Unknown'];

/** Of a pod or a Job: it will run no more. */
export function isFinished(object: KubeObject): boolean {
  if (textAt(object, 'kind') === 'Pod')
    return ['Succeeded', 'Failed'].includes(textAt(object, 'status', 'phase') ?? '');
  return listAt(object, 'status', 'conditions').some(
    (condition) =>
      ['Complete', 'Failed'].includes(textAt(condition, 'type') ?? '') &&
      textAt(condition, 'status') === 'True',
  );
}
