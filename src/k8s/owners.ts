import { deepEqual, dig, objectAt, own, textAt, type JsonObject, type Value } from '../util/json.js';
import { controllerUsers } from './cluster-start.js';
import { kindOf, POD, sameKind, type KindRef } from './kinds.js';
import { labelsOf, ownersOf, type KubeObject } from './kube-object.js';
import { isFinished, type Workload, workloadOf, WORKLOADS } from './workloads.js';

/** What an object says of the workload that made it. Whoever wrote the object chose it. */
export interface ControllerRef {
  readonly workload: Workload;
  readonly name: string;
  readonly uid: string;
}

/** The kind that a workload's own controller creates. */
export const kindMadeBy = ({ group, through }: Workload): KindRef =>
  through ? { group, kind: through } : POD;

export const isMadeByWorkloads = (kind: KindRef): boolean =>
  WORKLOADS.some((workload) => sameKind(kindMadeBy(workload), kind));

/** Undefined unless it names a built-in workload that makes objects of its kind. */
export function controllerOf(object: KubeObject): ControllerRef | undefined {
  const owner = ownersOf(object).find((one) => own(one, 'controller') === true);
  const workload = owner === undefined ? undefined : workloadOf(kindOf(owner));
  if (!workload || !sameKind(kindMadeBy(workload), kindOf(object))) return undefined;
  return { workload, name: textAt(owner, 'name') ?? '', uid: textAt(owner, 'uid') ?? '' };
}

/** A controller writes its own owner reference, and takes none from a template. So only then does one prove anything. */
export const isFromController = (request: Value, { workload }: ControllerRef): boolean =>
  controllerUsers(workload.account).includes(textAt(request, 'userInfo', 'username') ?? '');

const ADDED_LABELS = /^(pod-template-hash|(batch\.kubernetes\.io\/)?(controller-uid|job-name))$/;

function templateOf(object: KubeObject): JsonObject {
  const template = dig(object, ...(workloadOf(kindOf(object))?.templateAt ?? []));
  return {
    labels: Object.fromEntries(Object.entries(labelsOf(template)).filter(([key]) => !ADDED_LABELS.test(key))),
    annotations: objectAt(template, 'metadata', 'annotations'),
    spec: own(template, 'spec'),
  };
}

/** Whether a ReplicaSet or Job makes the pods that its Deployment or CronJob describes now. */
export const hasTemplateOf = (made: KubeObject, owner: KubeObject): boolean =>
  deepEqual(templateOf(made), templateOf(owner));

/** An old revision of a Deployment, or a finished run of a CronJob. Its template is history, and makes no more pods. */
export function isRetired(object: KubeObject): boolean {
  switch (controllerOf(object)?.workload.kind) {
    case 'Deployment':
      return dig(object, 'spec', 'replicas') === 0;
    case 'CronJob':
      return isFinished(object);
    default:
      return false;
  }
}
