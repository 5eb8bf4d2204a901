import fc from 'fast-check';
import { parseDocuments } from '../../src/files/documents.js';

const parsed = (text) => parseDocuments(text, 'table.yaml')[0].value;

export const SAMPLE_DEFINITION = parsed(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: samples.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Sample, plural: samples}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`);

export const PARAMS = {
  words: ['a', 'b*', 80, true],
  glob: 'a*',
  max: '1Gi',
  mixed: { list: [1, 'a', { k: null }], ratio: 0.5 },
  pairs: [{ key: 'a', pattern: '^a' }, { key: 'b' }],
};

/** One rule a line: a condition, or with `require` a whole rule. */
const rules = (lines) =>
  lines
    .trim()
    .split('\n')
    .map((line) => parsed(`row: {${line.trim()}}`).row)
    .map((row) => (row.require ? row : { require: [row] }));

/** For Samples, in which \`a\`, \`b\` and the items of \`list\` can be anything at all. */
export const SAMPLE_RULES = rules(String.raw`
  path: object.a, exists: true
  path: object.a.k, exists: false
  path: object.a.k.k, notEquals: a
  path: "object.a['x/y']", equals: a
  path: "object.a[0]", in: [a, 80, true, 0.5]
  path: "object.a[-1]", notIn: ["80", "TRUE", "0.5"]
  path: object.a, in: [[], [a], [80, null], {}, {k: true}, {k: "80"}]
  path: object.a, in: "{{ params.words }}"
  path: "object.a ?? object.b ?? 80", equals: "80"
  path: "object.a.k ?? params.nothing ?? 'a'", startsWith: a
  path: object.a, startsWith: [a, 8], endsWith: [b, "0", a]
  path: object.a, like: ["a?b", "*.*", "8*", "*ue"]
  path: object.a, like: "{{ params.words }}"
  path: object.a, matches: ['^\d+$', "(?i)^t", "'"]
  path: object.a, atMost: "{{ params.max }}"
  path: object.a, greaterThan: 0.5, lessThan: 1Ki
  not: {path: object.a, atLeast: 80}
  path: object.a, equals: "{{ object.word }}"
  path: object.a, notEquals: "{{ object.word ?? 80 }}"
  path: object.word, in: "{{ object.a }}"
  path: object.word, notIn: "{{ object.list[*] }}"
  path: object.a, in: [a, "{{ object.word }}"]
  path: object.a, atLeast: "{{ object.b }}"
  path: object.a, like: "{{ object.word }}"
  path: object.a, like: "*{{ object.word ?? 'a' }}?*"
  path: object.a, matches: "^{{ object.word }}+"
  not: {path: object.a, startsWith: "{{ object.words[*] ?? 'z' }}"}
  path: object.a, endsWith: "{{ object.words }}"
  every: "object.a[*]", exists: true
  some: "object.a[*]", equals: 80
  none: "object.list[*].k", exists: false
  every: "object.list[*].k ?? object.word", in: [a, 80, true]
  some: "object.list[*][*]", like: "a*"
  none: "object.map.*~", in: [k, x/y]
  some: "object.list[0:2]", equals: a
  some: "object.list[-2:]", equals: a
  some: "object.list[-3:-1].k", exists: true
  some: "object.list[?(@.k)]", exists: true
  some: "object.list[?(@.k=='80')].k", exists: true
  every: "object.list[?(@.k!=true)].k", exists: true
  some: "object.list[?(@==null)]", exists: false
  every: "params.pairs[*]", as: pair, satisfies: [{path: object.word, matches: "{{ pair.pattern ?? '' }}"}]
  some: "params.words[*]", equals: "{{ object.word }}"
  every: "object.list[*]", as: item, satisfies: [{none: "object.words[*]", equals: "{{ item ?? 'a' }}"}]
  some: "object.list[*]", as: list, satisfies: [{cel: "list > 1"}]
  not: {every: "object.list[*]", as: item, satisfies: [{cel: "item < 1"}]}
  any: [{path: object.a, equals: "{{ object.word }}"}, {path: object.b, exists: true}]
  not: {all: [{cel: "object.a > 1"}, {path: object.b, exists: true}]}
  cel: "object.a"
  cel: "object.a in [1, 'a', params.mixed.ratio, namespace] || size(params.mixed.list[2]) > 0"
  cel: "isQuantity(object.word) && quantity(object.word).isLessThan(quantity(params.max))"
  cel: "namespaceObject.metadata.labels.team == object.word || request.operation != 'CREATE' // \\'"
  cel: "[object.word].exists(object, object == 'a' || object == '''a\nb''')"
  when: [{cel: "object.a > 1"}, {path: object.b, exists: true}], require: [{path: object.word, equals: a}]
  when: [{every: "object.list[*]", atMost: "{{ object.b }}"}], require: [{path: object.word, equals: a}]
  require: [{path: object.a, atMost: "{{ object.b }}"}, {path: object.word, equals: a}]
  forEach: {path: "object.list[*]", as: item}, when: [{path: item, exists: true}], require: [{path: item.k, exists: false}, {path: item, notEquals: a}]
  forEach: {path: "params.words[*]", as: word}, require: [{not: {path: object.word, like: "{{ word }}"}}]
  variables: [{name: v, cel: "object.word + 'b'"}, {name: in, cel: "[variables.v]"}], require: [{some: "variables.in[*]", equals: ab}]
  variables: [{name: v, cel: "object.?word"}], require: [{path: "variables.v ?? 'a'", equals: a}]
  variables: [{name: v, cel: "params.glob + '?'"}], require: [{path: object.word, like: "{{ variables.v }}"}, {cel: "has(variables.v)"}]
  forEach: {path: "object.words[*]", as: word}, variables: [{name: size, cel: "size(word)"}], require: [{path: variables.size, lessThan: 3}]
`);

/** For Pods, whose types are known, and for the pods of workloads' templates. */
export const POD_RULES = rules(String.raw`
  every: "containers[*].image", startsWith: [registry.example/], message: "{{ value }} is from elsewhere"
  every: "workloadContainers[*].resources.limits.memory", atMost: "{{ params.max }}"
  every: "workloadContainers[*].resources.requests.memory", atLeast: 1Gi
  none: "containers[*].securityContext.privileged", equals: "true"
  every: "containers[*].securityContext.runAsUser ?? object.spec.securityContext.runAsUser ?? 0", greaterThan: 0
  every: "containers[*].ports[*].containerPort", in: ["80", 443, a]
  none: "containers[*].resources.limits.*~", equals: cpu
  every: "containers[*]", as: c, satisfies: [{path: c.resources.limits.memory, atMost: "{{ c.resources.requests.memory }}"}]
  path: "object.spec.hostNetwork ?? false", equals: false
  path: object.metadata.labels.app, equals: "{{ namespaceObject.metadata.labels.team }}"
  path: "object.metadata.labels['example.com/on']", equals: true
  every: "object.metadata.labels[*]", like: "{{ namespace }}*"
  some: "object.metadata.ownerReferences[*].kind", in: [ReplicaSet, Job]
  cel: "containers.all(c, has(c.ports) || c.name != 'c0') && size(workloadContainers) < 3"
  match: {objectSelector: {matchLabels: {app: a}}}, require: [{path: object.spec.hostNetwork, exists: true}]
  match: {namespaceSelector: {matchLabels: {team: a}}, names: ["w*"]}, require: [{cel: "false"}]
  match: {where: [{path: object.metadata.labels.app, equals: a}], excludeNamespaces: ["b*"]}, require: [{cel: "false"}]
  existingViolations: Deny, require: [{path: object.metadata.labels.app, exists: true}]
  match: {operations: [UPDATE], where: [{path: object.metadata.labels.app, equals: a}]}, require: [{path: object.metadata.labels, equals: "{{ oldObject.metadata.labels ?? {} }}"}]
`);

const WORDS = [
  'a',
  'ab',
  'a.b',
  'a*',
  'b',
  'a\nb',
  '\\E',
  "'",
  '',
  '80',
  'True',
  'true',
  '0.5',
  '2Gi',
  '500m',
  'Mi',
];
const word = fc.oneof(fc.constantFrom('a', '80'), fc.constantFrom(...WORDS));
const scalar = fc.oneof(word, fc.constantFrom(80, 0, 2000, 0.5, true, false, null));
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const around = (inner) =>
  fc.oneof(scalar, scalar, fc.array(inner, { maxLength: 2 }), some({ k: inner, 'x/y': scalar }));
const anything = around(around(scalar));

export const sampleFields = some({
  a: anything,
  b: scalar,
  word,
  words: fc.array(word, { maxLength: 3 }),
  list: fc.array(anything, { maxLength: 4 }),
  map: some({ k: scalar, other: scalar }),
});

const container = some({
  securityContext: some({ privileged: fc.boolean(), runAsUser: fc.constantFrom(0, 1000) }),
  ports: fc.constantFrom([{ containerPort: 80 }], [{ containerPort: 443 }, { containerPort: 8080 }]),
  resources: some({
    limits: some({ memory: fc.constantFrom('1Gi', '1.5Gi'), cpu: fc.constant('1') }),
    requests: some({ memory: fc.constantFrom('512Mi', '1Gi') }),
  }),
}).chain((fields) => fc.constantFrom('registry.example/app', 'app').map((image) => ({ ...fields, image })));

const containers = (prefix, minLength) =>
  fc
    .array(container, { minLength, maxLength: 2 })
    .map((list) => list.map((one, at) => ({ name: `${prefix}${at}`, ...one })));

export const labels = some({
  app: fc.constantFrom('a', 'b'),
  'example.com/on': fc.constantFrom('True', 'no'),
});

export const podTemplate = fc
  .record({
    metadata: fc.record({ labels }),
    spec: fc.record({
      containers: containers('c', 1),
      initContainers: containers('i', 0),
      securityContext: some({ runAsUser: fc.constantFrom(0, 1000) }),
      hostNetwork: fc.constantFrom(false, false, true),
    }),
  })
  .map((template) => ({
    ...template,
    spec: {
      ...template.spec,
      hostNetwork: template.spec.hostNetwork && template.spec.containers.length === 1,
    },
  }));

export const generated = (arbitrary, numRuns, seed = 6) => fc.sample(arbitrary, { numRuns, seed });

export const sample = (name, fields) => ({
  apiVersion: 'example.com/v1',
  kind: 'Sample',
  metadata: { name, namespace: 'a' },
  ...fields,
});

/** Seeded requests, and some that chance would seldom find. */
export const SAMPLES = [
  ...generated(sampleFields, 90),
  ...[
    { a: { 'x/y': 'a' } },
    { a: [null] },
    { a: { k: { k: 'a' } } },
    { a: ['a'], word: 'a' },
    { a: true },
    { a: '80', word: '80', words: ['0'] },
  ],
  ...[
    { a: 'axb', word: 'a*' },
    { a: 'a*', word: 'a*' },
    { a: '\\E\\E', word: '\\E' },
    { a: 'Mi', b: 0 },
    { a: 2000, b: 1, word: 'b' },
  ],
  ...[
    [2, 'a'],
    ['a', 2],
    [0, 'a'],
    [{ k: 80 }, 1],
  ].map((list) => ({ list, b: 'a' })),
].map((fields) => ({ object: sample('new', fields) }));
