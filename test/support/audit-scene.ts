// One small cluster in which every type of rule finds something, for files and for a real API server alike.
import { configMap, deployment, ingress, namespace, node, pod } from './objects.js';
import { gateException, gatePolicy } from './policies.js';

export const scenePolicies = [
  gatePolicy(
    'pods',
    `
match: {kinds: [Pod]}
rules:
  - name: owner
    match: {namespaceSelector: {matchLabels: {project: x}}}
    require: [{path: object.metadata.labels.owner, exists: true}]
  - name: count
    limit: {per: [namespaceObject.metadata.labels.project], max: 2}
  - name: node
    placement: {avoidNodes: {conditions: {Healthy: "False"}}, steer: true}
  - name: requester
    require: [{path: request.userInfo.username, equals: nobody}]
  - name: old
    require: [{path: oldObject.spec.nodeName, exists: false}]
`,
  ),
  gatePolicy(
    'hosts',
    `
match: {kinds: [Ingress]}
rules: [{name: host, unique: {keys: ["object.spec.rules[*].host"], compare: Hostname}}]
`,
  ),
  gatePolicy(
    'settings',
    `
match: {kinds: [ConfigMap], namespaces: [a, b]}
variables: [{name: base, lookup: {kind: ConfigMap, namespace: a, name: base}}]
rules: [{name: inherit, mutate: {defaults: {data: {tier: "{{ variables.base.data.tier }}"}}}}]
`,
  ),
  gatePolicy(
    'templates',
    `
match: {kinds: [Pod], podTemplates: true, namespaces: [b]}
rules: [{name: class, require: [{path: object.spec.hostname, exists: true}]}]
`,
  ),
  gatePolicy(
    'namespaces',
    `
match: {kinds: [Namespace], namespaceSelector: {matchLabels: {project: z}}}
rules: [{name: note, require: [{path: object.metadata.annotations.note, exists: true}]}]
`,
  ),
  gateException('legacy', {
    policies: [{ name: 'pods', rules: ['owner', 'node'] }],
    match: { objectSelector: { matchLabels: { legacy: 'yes' } } },
    reason: 'being replaced',
  }),
];

export const sceneObjects = [
  namespace('a', { labels: { project: 'x' } }),
  namespace('b', { labels: { project: 'x' } }),
  namespace('c', { labels: { project: 'z' } }),
  node('good'),
  node('bad', { conditions: { Healthy: 'False' } }),
  pod('a', 'one', { labels: { owner: 'me' }, spec: { nodeName: 'bad' } }),
  pod('a', 'two', { spec: { nodeName: 'good' } }),
  pod('b', 'three', { labels: { legacy: 'yes' }, spec: { nodeName: 'bad', hostname: 'three' } }),
  pod('c', 'four'),
  deployment('b', 'web'),
  ingress('a', 'first', ['shop.example.com']),
  ingress('b', 'second', ['*.example.com']),
  ingress('c', 'third', ['example.org']),
  configMap('a', 'base', { data: { tier: 'gold' } }),
  configMap('b', 'bare'),
];

export const sceneViolations = [
  'hosts/host Ingress a/first',
  'hosts/host Ingress b/second',
  'namespaces/note Namespace c',
  'pods/count Pod a/one',
  'pods/node Pod a/one',
  'pods/owner Pod a/two',
  'settings/inherit ConfigMap b/bare',
  'templates/class Deployment b/web',
];
