import { pod, resource, unchanged, verdictTables } from '../../../support/fixtures/gatekeeper-tables.js';
import { review } from '../../../support/gatekeeper.js';

const image = (name) => pod(`image: "${name}"`);
const limits = (text) => pod(`resources: {limits: {${text}}}`);
const requests = (text) => pod(`resources: {requests: {${text}}}`);
const ratio = (cpu, memory) =>
  pod(`resources: {requests: {cpu: 300m, memory: 1Gi}, limits: {cpu: ${cpu}, memory: ${memory}}}`);
const debugged = resource('v1', 'Pod')('spec: {ephemeralContainers: [{name: debug, image: "other:1"}]}');
const service = resource('v1', 'Service');
const ingress = resource('networking.k8s.io/v1', 'Ingress');
const deployment = resource('apps/v1', 'Deployment');
const editRole = (rule) =>
  resource('rbac.authorization.k8s.io/v1', 'ClusterRole')(
    `rules: [{${rule}}]`,
    'name: "system:aggregate-to-edit"',
  );
const binding = (subject, role = 'roleRef: {name: view},') =>
  resource(
    'rbac.authorization.k8s.io/v1',
    'RoleBinding',
  )(`${role} subjects: [{kind: User, name: "${subject}"}]`);
const runningAs = (name) => deployment(`spec: {template: {spec: {serviceAccountName: ${name}}}}`);
const cronJob = (name) =>
  resource(
    'batch/v1',
    'CronJob',
  )(`spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: ${name}}}}}}`);
const update = (oldObject, object, userInfo?) => review('UPDATE', object, { oldObject, userInfo });
const tokenMount = 'volumeMounts: [{mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]';
const noHttp = (value) => `annotations: {kubernetes.io/ingress.allow-http: ${value}}`;
const oldApi = 'deprecatedAPI: extensions/v1beta1, kinds: [Ingress]';
const oldIngress = resource('extensions/v1beta1', 'Ingress');

// prettier-ignore
verdictTables({
  K8sAllowedRepos: [
    ['admits', 'anything while repos is absent', '', pod()],
    ['denies', 'everything when repos is empty', 'repos: []', pod()],
    ['admits', 'a prefix with no path boundary', 'repos: [ap]', pod()],
    ['denies', 'what a star would cover', 'repos: ["a*"]', pod()],
    ['admits', 'a container with no image', 'repos: []', pod('image: null')],
    ['denies', 'a pod with only an ephemeral container', 'repos: [app]', debugged],
    ['denies', 'an update that changes nothing', 'repos: []', unchanged(pod())],
    ['admits', "a workload's template", 'repos: []', deployment('spec: {template: {spec: {containers: [{image: a}]}}}')],
  ],
  K8sAllowedReposv2: [
    ['admits', 'anything while allowedImages is absent', '', pod()],
    ['denies', 'a tag on an exact entry', 'allowedImages: [app]', pod()],
    ['admits', 'a trailing star', 'allowedImages: ["app*"]', pod()],
    ['denies', 'what an inner star or a question mark would cover', 'allowedImages: ["a*:1", "app:?"]', pod()],
    ['admits', 'an inner star as text', 'allowedImages: ["a*:1"]', image('a*:1')],
  ],
  K8sDisallowedRepos: [['admits', 'anything while repos is absent', '', pod()]],
  K8sDisallowedTags: [
    ['denies', 'no tag, even with no parameters', '', image('registry:5000/app')],
    ['admits', 'a tag hidden by a digest', 'tags: [latest]', image('app:latest@sha256:ab')],
    ['admits', 'a tag that only ends alike', 'tags: [latest]', image('app:not-latest')],
    ['admits', 'any image when a lone star is exempt', 'exemptImages: ["*"]', image('app')],
    ['denies', 'an image that a leading star would exempt', 'exemptImages: ["*pp"]', image('app')],
  ],
  K8sImageDigests: [
    ['admits', 'a short digest with more after it', '', image('app@a+b:c!')],
    ['denies', 'an algorithm in upper case', '', image('app@SHA256:ab')],
    ['admits', 'a container with no image', '', pod('image: null')],
  ],
  K8sDisallowInteractiveTTY: [['admits', 'false', '', pod('stdin: false, tty: false')]],
  K8sPSPAutomountServiceAccountTokenPod: [
    ['denies', 'the mount while the field is absent', '', pod(tokenMount)],
    ['admits', 'the mount when the field is false', '', pod(tokenMount, 'automountServiceAccountToken: false')],
    ['admits', 'an update', '', review('UPDATE', pod(tokenMount))],
  ],
  K8sBlockEndpointEditDefaultRole: [
    ['admits', 'a star as the verb', '', editRole('resources: [endpoints], verbs: ["*", delete]')],
    ['denies', 'any API group', '', editRole('apiGroups: [other], resources: [endpoints], verbs: [update]')],
  ],
  K8sBlockLoadBalancer: [
    ['denies', 'a Service of any group', '', resource('example.com/v1', 'Service')('spec: {type: LoadBalancer}')],
    ['admits', 'another kind', '', resource('example.com/v1', 'Gateway')('spec: {type: LoadBalancer}')],
  ],
  K8sBlockNodePort: [['admits', 'LoadBalancer', '', service('spec: {type: LoadBalancer}')]],
  K8sBlockWildcardIngress: [
    ['denies', 'an empty host, in the old group', '', oldIngress('spec: {rules: [{host: ""}]}')],
    ['admits', 'no rules, and a wildcard in tls', '', ingress('spec: {tls: [{hosts: ["*.example.com"]}]}')],
  ],
  K8sContainerLimits: [
    ['denies', 'no limits, with no parameters', '', pod()],
    ['admits', 'no CPU limit while cpu is absent', '', limits('memory: 1Ti')],
    ['admits', 'any CPU limit when cpu is -1', 'cpu: "-1"', limits('cpu: lots, memory: 1Ti')],
    ['denies', 'no memory limit while memory is absent', 'cpu: "1"', limits('cpu: 1')],
    ['denies', 'an empty string', 'cpu: "1"', limits('cpu: "", memory: 1')],
    ['admits', 'any amount under a ceiling that Gatekeeper cannot read', 'cpu: "1e0", memory: 1GB', limits('cpu: 9, memory: 9Gi')],
    ['denies', 'more than a ceiling in millicores with an exponent', 'cpu: 1e2m', limits('cpu: 101m, memory: 1')],
    ['admits', 'valid quantities that Gatekeeper refuses', 'cpu: "1", memory: 1Ki', limits('cpu: ".5", memory: "1e3"')],
    ['admits', 'an ephemeral container', '', debugged],
  ],
  K8sContainerRequests: [
    ['denies', 'no CPU request, even when cpu is -1', 'cpu: "-1"', requests('memory: 1')],
    ['admits', 'any CPU request when cpu is -1', 'cpu: "-1"', requests('cpu: 64, memory: 1')],
  ],
  K8sContainerRatios: [
    ['denies', 'no requests, with no parameters', '', limits('cpu: 1, memory: 1')],
    ['admits', 'the ratio exactly', 'ratio: "3"', ratio('900m', '3Gi')],
    ['denies', 'CPU above ratio while cpuRatio is absent', 'ratio: "1.5"', ratio('451m', '1Gi')],
    ['admits', 'anything while ratio is absent', 'cpuRatio: "1"', ratio('9', '9Gi')],
    ['admits', 'any memory under a ratio that is no number', 'ratio: many, cpuRatio: "1"', ratio('300m', '9Gi')],
    ['denies', 'CPU under a ratio that is no number', 'ratio: many, cpuRatio: "1"', ratio('301m', '1Gi')],
  ],
  K8sRequiredResources: [
    ['admits', 'anything with no parameters', '', pod()],
    ['admits', 'any value', 'limits: [cpu]', limits('cpu: lots')],
  ],
  K8sContainerEphemeralStorageLimit: [
    ['denies', 'no limit, with no parameter', '', limits('cpu: 1')],
    ['admits', 'an update', '', review('UPDATE', pod())],
  ],
  K8sDisallowAnonymous: [
    ['denies', 'a subject of any kind', '', binding('system:unauthenticated')],
    ['admits', 'a binding with no roleRef', '', binding('system:anonymous', '')],
    ['admits', 'authenticated callers by default', '', binding('system:authenticated')],
  ],
  K8sExternalIPs: [
    ['denies', 'any address while allowedIPs is absent', '', service('spec: {externalIPs: [10.0.0.1]}')],
    ['denies', 'what a range would cover', 'allowedIPs: [10.0.0.0/8]', service('spec: {externalIPs: [10.0.0.1]}')],
    ['admits', 'a Service of another group', '', resource('example.com/v1', 'Service')('spec: {externalIPs: [a]}')],
  ],
  K8sHttpsOnly: [
    ['denies', 'false that is not a string', 'tlsOptional: true', ingress('', noHttp('false'))],
    ['denies', 'an empty tls, in the old group', '', oldIngress('spec: {tls: []}', noHttp('"false"'))],
    ['admits', 'an Ingress of another group', '', resource('example.com/v1', 'Ingress')()],
  ],
  NoUpdateServiceAccount: [
    ['admits', 'a bare resource', '', deployment()],
    ['admits', 'the same account', '', unchanged(cronJob('a'))],
    ['denies', 'a change', '', update(cronJob('a'), cronJob('b'))],
    ['admits', 'a change by an allowed group', 'allowedGroups: [ops]', update(runningAs('a'), runningAs('b'), { groups: ['ops'] })],
    ['denies', 'no name, even for an allowed user', 'allowedUsers: [ops]', update(deployment(), runningAs('b'), { username: 'ops' })],
    ['denies', 'an update with no old object', '', review('UPDATE', runningAs('a'))],
    ['denies', 'an update of any other kind', '', unchanged(service('spec: {serviceAccountName: a}'))],
  ],
  K8sReplicaLimits: [
    ['denies', 'any count while ranges is absent', '', deployment('spec: {replicas: 1}')],
    ['denies', 'a range with one bound', 'ranges: [{min_replicas: 0}]', deployment('spec: {replicas: 1}')],
    ['denies', 'absent replicas', 'ranges: [{min_replicas: 0, max_replicas: 5}]', deployment('spec: {}')],
    ['denies', 'a Scale to zero', 'ranges: [{min_replicas: 0, max_replicas: 5}]', resource('autoscaling/v1', 'Scale')('spec: {}')],
    ['admits', 'an object with no spec', '', deployment()],
  ],
  K8sRequiredAnnotations: [
    ['admits', 'anything with no parameters', '', service()],
    ['admits', 'an empty value under an empty regex', 'annotations: [{key: a, allowedRegex: ""}]', service('', 'annotations: {a: ""}')],
    ['admits', 'a match anywhere', 'annotations: [{key: a, allowedRegex: "b+"}]', service('', 'annotations: {a: abc}')],
    ['denies', 'any value under an invalid regex', 'annotations: [{key: a, allowedRegex: "("}]', service('', 'annotations: {a: "("}')],
  ],
  K8sRequiredLabels: [
    ['admits', 'anything with no parameters', '', service()],
    ['denies', 'a key that every JavaScript object has', 'labels: [{key: constructor}]', service('', 'labels: {a: b}')],
    ['admits', 'braces as text', 'labels: [{key: "{{ a }}", allowedRegex: "^{{ b }}$"}]', service('', 'labels: {"{{ a }}": "{{ b }}"}')],
  ],
  K8sRequiredProbes: [
    ['admits', 'anything while probes is absent', 'probeTypes: [exec]', pod()],
    ['denies', 'a defined probe while probeTypes is absent', 'probes: [livenessProbe]', pod('livenessProbe: {exec: {}}')],
    ['admits', 'an init container', 'probes: [livenessProbe], probeTypes: [exec]', pod('livenessProbe: {exec: {}}', 'initContainers: [{name: a}]')],
  ],
  VerifyDeprecatedAPI: [
    ['denies', 'whatever the version', `k8sVersion: 1.1, kvs: [{${oldApi}, targetAPI: None}]`, oldIngress()],
    ['admits', 'anything while k8sVersion is absent', `kvs: [{${oldApi}, targetAPI: None}]`, oldIngress()],
    ['admits', 'an entry with no targetAPI', `k8sVersion: 1.22, kvs: [{${oldApi}}]`, oldIngress()],
  ],
});
