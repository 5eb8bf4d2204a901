import { pod, resource, unchanged, verdictTables } from '../../../support/fixtures/gatekeeper-tables.js';

const deployment = resource('apps/v1', 'Deployment');
const scaler = (spec, metadata = '') =>
  resource('autoscaling/v1', 'HorizontalPodAutoscaler')(`spec: {${spec}}`, metadata);
const scaling = (apiVersion, kind, metadata = '') =>
  scaler(`scaleTargetRef: {apiVersion: ${apiVersion}, kind: ${kind}, name: app}`, metadata);
const TARGETED = 'enforceScaleTargetRef: true';

const budget = (spec, metadata = '', version = 'v1') =>
  resource(`policy/${version}`, 'PodDisruptionBudget')(`spec: {${spec}}`, metadata);
const WEB = 'selector: {matchLabels: {app: web}}';
const web = (replicas, metadata = '') => deployment(`spec: {replicas: ${replicas}, ${WEB}}`, metadata);

const claim = (name) => resource('v1', 'PersistentVolumeClaim')(`spec: {storageClassName: ${name}}`);
const classes = [resource('storage.k8s.io/v1', 'StorageClass')('', 'name: fast')];
const statefulSet = (templates) =>
  resource('apps/v1', 'StatefulSet')(`spec: {volumeClaimTemplates: [${templates}]}`);

const ingress = (host, metadata = '', apiVersion = 'networking.k8s.io/v1') =>
  resource(apiVersion, 'Ingress')(`spec: {rules: [{host: ${host}}]}`, metadata);
const service = (selector, metadata = '') =>
  resource('v1', 'Service')(`spec: {selector: ${selector}}`, metadata);

// prettier-ignore
verdictTables({
  K8sHorizontalPodAutoscaler: [
    ['admits', 'anything with no parameters', '', scaler('minReplicas: 1, maxReplicas: 1')],
    ['denies', 'everything when ranges is empty', 'ranges: []', scaler('minReplicas: 1, maxReplicas: 1')],
    ['denies', 'what only two ranges cover together', 'ranges: [{min_replicas: 1, max_replicas: 3}, {min_replicas: 3, max_replicas: 9}]', scaler('minReplicas: 1, maxReplicas: 9')],
    ['admits', 'absent minReplicas', 'ranges: [], minimumReplicaSpread: 9', scaler('maxReplicas: 1')],
    ['admits', 'a target that exists', TARGETED, scaling('apps/v1', 'ReplicaSet'), [resource('apps/v1', 'ReplicaSet')()]],
    ['denies', 'another apiVersion', TARGETED, scaling('apps/v1beta1', 'Deployment'), [deployment()]],
    ['denies', 'another kind', TARGETED, scaling('apps/v1', 'StatefulSet'), [deployment()]],
    ['denies', 'another namespace', TARGETED, scaling('apps/v1', 'Deployment'), [deployment('', 'namespace: blog')]],
    ['admits', 'a reference that lacks a field', TARGETED, scaling('null', 'Deployment')],
    ['admits', 'an autoscaler with no namespace', TARGETED, scaling('apps/v1', 'Deployment', 'namespace: null')],
  ],
  K8sPodDisruptionBudget: [
    ['denies', 'a budget with no spec', '', resource('policy/v1', 'PodDisruptionBudget')()],
    ['admits', '0%', '', budget('maxUnavailable: 0%')],
    ['admits', 'a string that holds 0', '', budget('maxUnavailable: "0"')],
    ['denies', 'a workload under any percentage', '', web(9), [budget(`minAvailable: 1%, ${WEB}`)]],
    ['denies', 'a workload under maxUnavailable 0', '', web(9), [budget(`maxUnavailable: 0, ${WEB}`)]],
    ['admits', 'absent replicas', '', web('null'), [budget(`minAvailable: 9, ${WEB}`)]],
    ['admits', 'another selector', '', web(1), [budget('minAvailable: 9, selector: {matchLabels: {app: db}}')]],
    ['denies', 'despite matchExpressions', '', web(1), [budget('minAvailable: 1, selector: {matchExpressions: [{key: db, operator: Exists}]}')]],
    ['admits', 'a flat selector', '', resource('v1', 'ReplicationController')('spec: {replicas: 1, selector: {app: web}}'), [budget(`minAvailable: 9, ${WEB}`)]],
    ['denies', 'the update that repairs a budget', '', budget(`maxUnavailable: 1, ${WEB}`), [budget(`maxUnavailable: 0, ${WEB}`)]],
    ['admits', 'a workload with no namespace', '', web(1, 'namespace: null'), [budget(`minAvailable: 9, ${WEB}`, 'namespace: default')]],
    ['admits', 'a workload under a budget of the old version', '', web(1), [budget(`minAvailable: 9, ${WEB}`, '', 'v1beta1')]],
  ],
  K8sStorageClass: [
    ['admits', 'any class that exists while the list is absent', '', claim('fast'), classes],
    ['denies', 'every class when the list is empty', 'allowedStorageClasses: []', claim('fast'), classes],
    ['denies', 'a class that does not exist, under a star', 'allowedStorageClasses: ["*"]', claim('slow'), classes],
    ['denies', 'what a glob would cover', 'allowedStorageClasses: ["f*"], includeStorageClassesInMessage: false', claim('fast'), classes],
    ['denies', 'an empty name', '', claim('""'), classes],
    ['denies', 'a template with no name', '', statefulSet('{spec: {storageClassName: fast}}, {spec: {}}'), classes],
    ['admits', 'no templates', '', statefulSet(''), classes],
    ['denies', 'any kind when there is no class', '', pod()],
    ['admits', 'other kinds when there is one', '', pod(), classes],
  ],
  K8sUniqueIngressHost: [
    ['denies', 'a host held in the old group', '', ingress('a'), [ingress('a', 'namespace: blog', 'extensions/v1beta1')]],
    ['denies', 'an Ingress of an old version', '', ingress('a', '', 'networking.k8s.io/v1beta1'), [ingress('a', 'name: b')]],
    ['admits', 'itself, stored in the old group', '', ingress('a'), [ingress('a', '', 'extensions/v1beta1')]],
    ['admits', 'a wildcard over a host', '', ingress('"*.b"'), [ingress('a.b', 'name: b')]],
    ['admits', 'rules with no host', '', ingress('null'), [ingress('null', 'name: b')]],
    ['denies', 'an update that keeps a conflict', '', unchanged(ingress('a')), [ingress('a'), ingress('a', 'name: b')]],
    ['admits', 'an update with no conflict', '', unchanged(ingress('a')), [ingress('a')]],
  ],
  K8sUniqueServiceSelector: [
    ['denies', 'the same pairs in another namespace', '', service('{a: b, c: d}'), [service('{c: d, a: b}', 'namespace: blog')]],
    ['denies', 'an absent selector beside an empty one', '', service('null'), [service('{}', 'name: b')]],
    ['admits', 'a subset', '', service('{a: b}'), [service('{a: b, c: d}', 'name: b')]],
    ['admits', 'itself', '', service('{a: b}'), [service('{a: b}')]],
  ],
});
