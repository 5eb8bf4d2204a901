import { workloadOf } from '../../src/engine/workloads.js';
import { dig } from '../../src/model/json.js';
import { kindOf } from '../../src/model/kinds.js';

const BACKEND = { service: { name: 'web', port: { number: 80 } } };

function completePodSpec(spec) {
  spec.containers ??= [{}];
  for (const list of ['containers', 'initContainers', 'ephemeralContainers']) {
    spec[list]?.forEach((container, at) => {
      container.name ??= `${list.toLowerCase()}-${at}`;
      container.image ??= 'registry.example.com/app:1';
      if (container.securityContext?.procMount === 'Unmasked') spec.hostUsers ??= false;
      for (const { name } of container.volumeMounts ?? [])
        if (!spec.volumes?.some((volume) => volume.name === name))
          (spec.volumes ??= []).push({ name, emptyDir: {} });
    });
  }
  if (JSON.stringify(spec).includes('"hostProcess":true')) spec.hostNetwork ??= true;
}

function completeWorkload(object, { kind, templateAt }) {
  const template = templateAt.reduce((parent, key) => (parent[key] ??= {}), object);
  completePodSpec((template.spec ??= {}));
  if (kind === 'CronJob') object.spec.schedule ??= '@daily';
  if (kind.endsWith('Job')) return void (template.spec.restartPolicy ??= 'Never');
  (template.metadata ??= {}).labels ??= dig(object, 'spec', 'selector', 'matchLabels') ?? { app: 'app' };
  if (kind !== 'ReplicationController') object.spec.selector ??= { matchLabels: template.metadata.labels };
}

const COMPLETIONS = {
  Pod: (object) => completePodSpec((object.spec ??= {})),
  Service: (object) => ((object.spec ??= {}).ports ??= [{ port: 80 }]),
  Ingress(object) {
    (object.spec ??= {}).defaultBackend ??= BACKEND;
    for (const path of object.spec.rules?.flatMap(({ http }) =>
      http ? (http.paths = http.paths?.length ? http.paths : [{ path: '/' }]) : [],
    ) ?? []) {
      path.backend ??= BACKEND;
      path.pathType ??= 'Prefix';
    }
  },
  HorizontalPodAutoscaler: (object) =>
    (object.spec.scaleTargetRef ??= { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app' }),
  FlowSchema: (object) => ((object.spec ??= {}).priorityLevelConfiguration ??= { name: 'global-default' }),
  ClusterRole: (object) => object.rules?.forEach((rule) => (rule.apiGroups ??= [''])),
  RoleBinding: (object) => (object.roleRef ??= { kind: 'ClusterRole', name: 'view' }),
  ClusterRoleBinding: (object) => (object.roleRef ??= { kind: 'ClusterRole', name: 'view' }),
};

/** A copy of a minimal object, with the fields that the API server insists on. */
export function completed(minimal) {
  const object = JSON.parse(JSON.stringify(minimal));
  const workload = workloadOf(kindOf(object));
  if (workload) completeWorkload(object, workload);
  else COMPLETIONS[object.kind]?.(object);
  return object;
}
