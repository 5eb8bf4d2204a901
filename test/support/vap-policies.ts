import { gateException, gatePolicy } from './policies.js';

export const MATCHING = gatePolicy(
  'matching',
  `
  match: {kinds: ["*"], operations: [CREATE, UPDATE, DELETE]}
  existingViolations: Deny
  rules:
    - {name: all, require: [{cel: "object.metadata.name == 'exempt'"}]}
    - {name: cluster, match: {scope: Cluster}, require: &never [{cel: "false"}]}
    - {name: globs, match: {namespaces: ["a*", "?ew"], excludeNamespaces: [ab]}, require: *never}
    - {name: team, match: {namespaceSelector: {matchLabels: {team: a}}}, require: *never}
    - {name: labelled, match: {objectSelector: {matchLabels: {app: a}}}, require: *never}
    - {name: users, match: {excludeUsers: ["system:*"], excludeGroups: [ops]}, require: *never}
    - {name: own, require: [{path: namespaceObject.metadata.labels.team, equals: "{{ namespace }}"}]}
    - name: forgiving
      existingViolations: Allow
      require: [{path: namespaceObject.metadata.labels.app, exists: true}, {none: "object.metadata.labels.*~", equals: app}]
    - name: old
      match: {namespaceSelector: {matchLabels: {team: a}}, objectSelector: {matchExpressions: [{key: app, operator: Exists}]}}
      require: [{path: oldObject.metadata.labels.app, exists: false}]
    - {name: excepted, require: *never}
    - {name: node, match: {kinds: [Node]}, require: [{cel: "object.nothing"}]}
    - name: exec
      match: {kinds: [Pod], subresources: [exec, eviction], operations: [CONNECT, CREATE], names: [web]}
      require: [{some: "object.command[*]", equals: ls}]
    - name: replicas
      existingViolations: Allow
      match: {kinds: [Deployment], operations: [CREATE, UPDATE], names: ["scale*"]}
      require: [{path: object.spec.replicas, atLeast: 1, atMost: 3}, {path: object.kind, equals: Deployment}]
  `,
);

export const ORDER = gatePolicy(
  'order',
  `
  match: {kinds: [ConfigMap], where: [{cel: "object.metadata.labels.app == 'b'"}]}
  rules:
    - {name: selector-first, match: {objectSelector: {matchExpressions: [{key: app, operator: Exists}]}}, require: &never [{cel: "false"}]}
    - {name: names-first, match: {names: [map0]}, require: *never}
  `,
);

export const EXCEPTIONS = [
  '{kinds: [ConfigMap], namespaces: [a], operations: [CREATE]}',
  '{namespaceSelector: {matchLabels: {team: b}}}',
  '{where: [{cel: "object.metadata.labels.app == \'b\'"}]}',
].map((match, at) =>
  gateException(`e${at}`, `{policies: [{name: matching, rules: [excepted]}], match: ${match}}`),
);

export const TEMPLATE_EXCEPTIONS = [
  '{kinds: [CronJob]}',
  '{kinds: [Pod], objectSelector: {matchLabels: {app: b}}}',
].map((match, at) => gateException(`e${at}`, `{policies: [{name: table, rules: [row-1]}], match: ${match}}`));

export const MESSAGES = gatePolicy(
  'messages',
  String.raw`
  match: {kinds: [Pod]}
  params: {repos: [a/, b/]}
  rules:
    - name: each
      require: [{every: "containers[*].image", startsWith: "{{ params.repos }}", message: "{{ value }} isn't from {{ params.repos }}"}]
    - name: nested
      message: "{{ c.name }} has {{ value }} in {{ namespace }}"
      forEach: {path: "containers[*]", as: c}
      require: [{path: c.resources.limits.cpu, exists: true}]
    - {name: plural, message: "\\{{ {{ containers[*].name }}: {{ object.spec.priority }}", require: [{cel: "false"}]}
  `,
);
