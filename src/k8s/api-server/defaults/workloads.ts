import { dig, own, textAt, type JsonObject } from '../../../util/json.js';
import { editAt, fill, filling, type ObjectEdit } from '../edit.js';

export const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';

const rollingUpdate =
  (fields: JsonObject): ObjectEdit =>
  (strategy) =>
    (textAt(strategy, 'type') ?? 'RollingUpdate') === 'RollingUpdate'
      ? fill(strategy, { type: 'RollingUpdate', rollingUpdate: fields })
      : strategy;

/** One that says `type: RollingUpdate` and no more gets no partition. */
const statefulSetStrategy: ObjectEdit = (strategy) =>
  own(strategy, 'type') !== undefined && own(strategy, 'rollingUpdate') === undefined
    ? strategy
    : rollingUpdate({ partition: 0 })(strategy);

const statefulSetSpec: ObjectEdit = (spec) =>
  fill(editAt(spec, 'volumeClaimTemplates', filling({ apiVersion: 'v1', kind: 'PersistentVolumeClaim' })), {
    replicas: 1,
    revisionHistoryLimit: 10,
    podManagementPolicy: 'OrderedReady',
    persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain', whenScaled: 'Retain' },
  });

const templateLabels = (workload: JsonObject) => dig(workload, 'spec', 'template', 'metadata', 'labels');

const withLabelsOfTemplate: ObjectEdit = (workload) =>
  fill(workload, { metadata: { labels: dig(workload, 'metadata', 'labels') ?? templateLabels(workload) } });

/** A CronJob's `jobTemplate` gets none of these. */
const job: ObjectEdit = (given) => {
  const has = (field: string): boolean => dig(given, 'spec', field) !== undefined;
  const spec = {
    completions: has('parallelism') ? undefined : 1,
    parallelism: 1,
    backoffLimit: has('backoffLimitPerIndex') ? 2 ** 31 - 1 : 6,
    completionMode: 'NonIndexed',
    suspend: false,
    manualSelector: false,
    podReplacementPolicy: has('podFailurePolicy') ? 'Failed' : 'TerminatingOrFailed',
  };
  return fill(withLabelsOfTemplate(given), { spec });
};

const replicationController: ObjectEdit = (given) =>
  fill(withLabelsOfTemplate(given), {
    spec: { replicas: 1, selector: dig(given, 'spec', 'selector') ?? templateLabels(given) },
  });

export const WORKLOAD_DEFAULTS: Record<string, ObjectEdit> = {
  'apps.v1.DeploymentSpec': filling({ replicas: 1, revisionHistoryLimit: 10, progressDeadlineSeconds: 600 }),
  'apps.v1.DeploymentStrategy': rollingUpdate({ maxUnavailable: '25%', maxSurge: '25%' }),
  'apps.v1.ReplicaSetSpec': filling({ replicas: 1 }),
  'apps.v1.StatefulSetSpec': statefulSetSpec,
  'apps.v1.StatefulSetUpdateStrategy': statefulSetStrategy,
  'apps.v1.DaemonSet': filling({ metadata: { annotations: { [TEMPLATE_GENERATION]: '0' } } }),
  'apps.v1.DaemonSetSpec': filling({ revisionHistoryLimit: 10 }),
  'apps.v1.DaemonSetUpdateStrategy': rollingUpdate({ maxUnavailable: 1, maxSurge: 0 }),
  'batch.v1.Job': job,
  'batch.v1.PodFailurePolicyOnPodConditionsPattern': filling({ status: 'True' }),
  'batch.v1.CronJobSpec': filling({
    concurrencyPolicy: 'Allow',
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
  }),
  'core.v1.ReplicationController': replicationController,
};
