import { describe, expect, test } from '@jest/globals';
import { builtinCatalog } from '../../../../src/k8s/builtins.js';
import { withCustomKinds } from '../../../../src/k8s/custom-kinds.js';
import { compilePolicy } from '../../../../src/policy/compile.js';
import { customKind } from '../../../support/fixtures/objects.js';
import { diagnosticsOf, gateException, gatePolicy } from '../../../support/policies.js';
import { policyOf, yaml } from '../../engine/helpers.js';

const ANY = 'require: [{cel: "true"}]';
const ADD = 'containers[*].securityContext.capabilities.add';
const MEMORY = 'containers[*].resources.limits.memory';
const CPU = 'containers[*].resources.limits.cpu';

const on = (kinds: string, rule: string) => `match: {kinds: [${kinds}]}, ${rule}`;
const must = (condition: string) => `require: [{${condition}}]`;
const cel = (source: string) => must(`cel: ${JSON.stringify(source)}`);
const matching = (fields: string) => `match: {${fields}}, ${ANY}`;

/** A rule in which `«wrong¦right»` marks a slip and its mending. */
const both = (rule: string) =>
  [1, 2].map((side) => rule.replace(/«(.*?)¦(.*?)»/g, (...found) => found[side]));

/** Each row is a rule with a slip, where the warning is, and what it says. Mended, the rule has no warning. */
function slips(title: string, rows: (string | undefined)[][]) {
  describe(title, () => {
    test.each(rows.map(([rule, place, text, spec]) => ({ rule, place, text, spec })))(
      '$rule',
      ({ rule, place, text, spec = '{}' }) => {
        const [wrong, right] = both(rule).map((one, side) =>
          diagnosticsOf(policyOf(`{${one}}`, both(spec)[side])),
        );
        expect(wrong).toEqual([expect.stringContaining(text)]);
        expect(wrong[0].split(': ')[0]).toBe(
          `warning ${place.startsWith('spec') ? '' : 'spec.rules[0].'}${place}`,
        );
        expect(right).toEqual([]);
      },
    );
  });
}

slips('a list or a map taken for a value', [
  [must(`none: "${ADD}«¦[*]»", in: [SYS_ADMIN]`), 'require[0].none', `write ${ADD}[*]`],
  [must(`every: "${ADD}«¦[*]»", notEquals: SYS_ADMIN`), 'require[0].every', `write ${ADD}[*]`],
  [must(`none: "${ADD}«¦[*]»", like: "SYS_*"`), 'require[0].none', 'always fails like'],
  [
    must(`none: "${ADD}«¦[*]»", in: "{{ params.banned }}"`),
    'require[0].none',
    '"BPF"',
    '{params: {banned: [BPF]}}',
  ],
  [
    must('«path: request.userInfo.groups¦some: "request.userInfo.groups[*]"», equals: admins'),
    'require[0].path',
    'under some, every or none',
  ],
  [
    must('every: "containers[*]", as: c, satisfies: [{«path: c.args¦none: "c.args[*]"», equals: -v}]'),
    'require[0].satisfies[0].path',
    'c.args[*]',
  ],
  [
    `forEach: {path: "containers[*]", as: c}, ${must('«path: c.args¦none: "c.args[*]"», equals: -v')}`,
    'require[0].path',
    'c.args[*]',
  ],
  [
    must('«path: object.metadata.labels¦some: object.metadata.labels.*~», equals: team'),
    'require[0].path',
    'labels.*~ for its keys',
  ],
  [must('none: "object.spec.volumes[*].hostPath«¦.path»", equals: /'), 'require[0].none', 'hostPath.path'],
  [
    `match: {subresources: [exec]}, ${must('«path: object.command¦none: "object.command[*]"», in: [sh]')}`,
    'require[0].path',
    'object.command[*]',
  ],
  [
    `variables: [{name: v, lookup: {kind: Node, name: a}}], ${must('«path: variables.v.spec.podCIDRs¦some: "variables.v.spec.podCIDRs[*]"», equals: a')}`,
    'require[0].path',
    'is a list',
  ],
  [
    `variables: [{name: g, cel: request.userInfo.groups}], ${must('«path: variables.g¦some: "variables.g[*]"», equals: a')}`,
    'require[0].path',
    'variables.g[*]',
  ],
  [
    cel("containers.all(c, c.securityContext.capabilities.add«¦[0]» != 'SYS_ADMIN')"),
    'require[0].cel',
    'use in',
  ],
  [on('Service', 'unique: {keys: ["object.spec.externalIPs«¦[*]»"]}'), 'unique.keys[0]', 'externalIPs[*]'],
  ['limit: {sum: "containers[*].resources.requests«¦.cpu»", max: 4}', 'limit.sum', 'name a field'],
  [
    'reference: {to: Secret, names: ["object.spec.imagePullSecrets[*]«¦.name»"]}',
    'reference.names[0]',
    '[*].name',
  ],
]);

slips('a value of another type', [
  [must('path: namespace, «equals¦in»: [a, b]'), 'require[0].equals', 'use in'],
  [
    must('path: namespace, notIn: «["{{ params.l }}"]¦"{{ params.l }}"»'),
    'require[0].notIn[0]',
    'the list itself',
    '{params: {l: [a]}}',
  ],
  [must('path: object.spec.hostNetwork, notEquals: «"yes"¦"True"»'), 'require[0].notEquals', 'true or false'],
  [must('path: object.spec.hostNetwork, «atMost: 0¦equals: false»'), 'require[0].path', 'true or false'],
  [
    must('none: "containers[*].ports[*].hostPort", «like: "8*"¦atLeast: 80»'),
    'require[0].none',
    'is a number',
  ],
  [
    must('none: "containers[*].ports[*].hostPort", in: [«80-90¦"80"», 443]'),
    'require[0].in[0]',
    'for a range',
  ],
  [must(`every: "${MEMORY}", equals: 1G«B¦i»`), 'require[0].equals', 'a quantity'],
  [
    must('path: object.metadata.creationTimestamp, atLeast: «30¦"2027-01-31"»'),
    'require[0].atLeast',
    'is a time',
  ],
  [must('path: object.spec.priority, atLeast: «10¦1», atMost: 5'), 'require[0].path', 'swap the bounds'],
  [cel("object.spec.hostNetwork != «'true'¦true»"), 'require[0].cel', 'leave out the quotes'],
  [cel("object.metadata.labels.safe == «true¦'true'»"), 'require[0].cel', "write 'true'"],
]);

slips('a word that the field never has', [
  [
    on('Service', must('path: object.spec.type, notEquals: Load«b¦B»alancer')),
    'require[0].notEquals',
    'did you mean "LoadBalancer"',
  ],
  [
    on('Service, Pod', must('path: object.spec.type, notIn: [NodePort, «LB¦LoadBalancer»]')),
    'require[0].notIn[1]',
    'use one of: ClusterIP',
  ],
  [on('Service', must('path: object.spec.type, like: "«node¦Node»*"')), 'require[0].like', 'fit one of'],
  [
    on('Service', must('path: "object.spec.type« ¦ ?? \'none\'»", equals: none')),
    'require[0].equals',
    'is never "none"',
  ],
  [
    on('PersistentVolumeClaim', must('none: "object.spec.accessModes[*]", equals: «RWX¦ReadWriteMany»')),
    'require[0].equals',
    'ReadWriteMany',
  ],
  [
    must(`none: "containers[*].ports[?(@.protocol=='«udp¦UDP»')]", exists: true`),
    'require[0].none',
    'did you mean "UDP"',
  ],
  [
    must('path: request.operation, notEquals: «update¦UPDATE»'),
    'require[0].notEquals',
    'did you mean "UPDATE"',
  ],
  [must('path: object.kind, equals: «pod¦Pod»'), 'require[0].equals', 'did you mean "Pod"'],
  [
    cel("containers.filter(c, true).all(c, c.?imagePullPolicy.orValue('x') in ['x', '«a¦A»lways'])"),
    'require[0].cel',
    'did you mean "Always"',
  ],
  ['mutate: {merge: {spec: {dnsPolicy: «none¦None»}}}', 'mutate.merge.spec.dnsPolicy', 'did you mean "None"'],
  [
    must(`none: "${ADD}[*]", in: [CAP_SYS_ADMIN«¦, SYS_ADMIN»]`),
    'require[0].in[0]',
    'spells this capability "SYS_ADMIN"',
  ],
  [
    cel("containers.all(c, !('SYS_AD«IM¦MI»N' in c.securityContext.capabilities.add))"),
    'require[0].cel',
    '"SYS_ADMIN"',
  ],
  [
    must('none: "images[*].registry", equals: "«index.¦»docker.io"'),
    'require[0].equals',
    'write "docker.io"',
  ],
  [must('every: "images[*].registry", equals: "ghcr.io«/acme¦»"'), 'require[0].equals', 'test repository'],
  [must('none: "images[*].tag", equals: "«:¦»latest"'), 'require[0].equals', 'write "latest"'],
  [must('path: namespace, notEquals: «Prod¦prod»'), 'require[0].notEquals', 'lower-case'],
  [
    'placement: {avoidNodes: {conditions: {DiskPres«¦s»ure: "True", CPUPressure: "True"}}}',
    'placement.avoidNodes.conditions.DiskPresure',
    'did you mean "DiskPressure"',
  ],
  [
    'placement: {avoidNodes: {conditions: {«NotReady: "True"¦Ready: "False"»}}}',
    'placement.avoidNodes.conditions.NotReady',
    'the condition Ready',
  ],
  [
    'placement: {avoidNodes: {where: [{some: "node.status.conditions[*].status", equals: «Down¦false»}]}}',
    'placement.avoidNodes.where[0].equals',
    'True, False, Unknown',
  ],
]);

slips('a pattern of the wrong sort', [
  [must('none: "containers[*].image", «equals¦like»: "*:latest"'), 'require[0].equals', 'use like'],
  [must('path: namespace, notIn: [a, "team-«*¦a»"]'), 'require[0].notIn[1]', 'use like, under not or none'],
  [must('every: "containers[*].image", startsWith: "ghcr.io/«*¦»"'), 'require[0].startsWith', 'use like'],
  [
    must('path: request.userInfo.username, «equals¦matches»: "^system:.+"'),
    'require[0].equals',
    'use matches',
  ],
  [
    must('every: "containers[*].image", like: "«^ghcr.io/.*$¦ghcr.io/*»"'),
    'require[0].like',
    'write "ghcr.io/*"',
  ],
  [must('every: "containers[*].image", matches: "ghcr.io/«¦.»*"'), 'require[0].matches', 'use like'],
  [cel("containers.all(c, !c.image.endsWith('«*¦»:latest'))"), 'require[0].cel', 'for a star'],
  [matching('namespaces: ["«^team-.*$¦team-*»"]'), 'match.namespaces[0]', 'write "team-*"'],
  [matching('excludeNamespaces: ["kube-«.¦»*"]'), 'match.excludeNamespaces[0]', 'write "kube-*"'],
  [matching('any: [{namespaces: [«"(a|b)"¦a, b»]}]'), 'match.any[0].namespaces[0]', 'a glob for each'],
  [matching('namespaces: [«"a,b"¦a, b»]'), 'match.namespaces[0]', 'each name by itself'],
  [matching('«namespaces: ["!a"]¦excludeNamespaces: [a]»'), 'match.namespaces[0]', 'opposite field'],
  [matching('namespaces: [«Team¦team»-a]'), 'match.namespaces[0]', 'write "team-a"'],
  [matching('namespaces: ["«{{ params.a }}¦a»"]'), 'match.namespaces[0]', 'no template'],
  [matching('names: ["web-«.¦»*"]'), 'match.names[0]', 'write "web-*"'],
  [matching('exclude«Users¦Groups»: ["system:masters"]'), 'match.excludeUsers[0]', 'under excludeGroups'],
  [matching('users: ["system:serviceaccount:ci«¦:*»"]'), 'match.users[0]', 'system:serviceaccount:ci:*'],
  [
    matching('groups: ["system:serviceaccount«¦s»:ci"]'),
    'match.groups[0]',
    'system:serviceaccounts:NAMESPACE',
  ],
  [
    matching('objectSelector: {matchLabels: {app: "«*¦web»"}}'),
    'match.objectSelector.matchLabels.app',
    'Exists',
  ],
  [`limit: {max: 1, of: {kinds: [Pod], namespaces: ["«^a$¦a»"]}}`, 'limit.of.namespaces[0]', 'write "a"'],
  [
    `variables: [{name: v, lookup: {kind: Service«, namespace: "team-*"¦»}}], ${ANY}`,
    'variables[0].lookup.namespace',
    'not a glob',
  ],
]);

slips('a path that is never found', [
  [must('path: object«¦.metadata».labels.a, exists: true'), 'require[0].path', 'it is in metadata'],
  [
    must('path: namespace«¦Object».metadata.labels.a, exists: true'),
    'require[0].path',
    'write namespaceObject.metadata.labels.a',
  ],
  [
    on('«CronJob¦Pod»', must('every: "containers[*].image", exists: true')),
    'require[0].every',
    'in spec.jobTemplate.spec.template.spec. To judge every workload',
  ],
  [must('path: request.userInfo.user«N¦n»ame, notEquals: bob'), 'require[0].path', 'did you mean "username"'],
  [cel("request.sub«r¦R»esource == ''"), 'require[0].cel', 'did you mean "subResource"'],
  [
    'limit: {sum: "workloadContainers[*].resources.requests.mem«ro¦or»y", max: 1Gi}',
    'limit.sum',
    'did you mean "memory"',
  ],
  [`limit: {sum: "podResources.limits«.gpu¦['nvidia.com/gpu']»", max: 1}`, 'limit.sum', 'with its domain'],
  [
    on('PersistentVolumeClaim', must('path: object.spec.resources.requests.«disk¦storage», atMost: 1Gi')),
    'require[0].path',
    'use storage',
  ],
  [
    on('ResourceQuota', must(`path: "object.spec.hard«.limits.cpu¦['limits.cpu']»", exists: true`)),
    'require[0].path',
    "['limits.cpu']",
  ],
  [
    must(`path: "object.metadata.labels«.app.tier¦['app.tier']»", exists: true`),
    'require[0].path',
    'a key that has dots',
  ],
  [
    on('"*"', must('path: object.metadata.«lables¦labels».a, exists: true')),
    'require[0].path',
    'did you mean "labels"',
  ],
  [
    on('Gizmo.example.com', must('path: object.«metadata.nmae¦spec.nmae», exists: true')),
    'require[0].path',
    'did you mean "name"',
  ],
  [
    `match: {subresources: [exec], objectSelector: {matchLabels: {a: b}}}, ${must('path: object.«spec.¦»tty, exists: true')}`,
    'require[0].path',
    'PodExecOptions',
  ],
  [
    `variables: [{name: v, lookup: {kind: Service, by: object.spec.«tpye¦type», equals: a}}], ${ANY}`,
    'variables[0].lookup.by',
    'did you mean "type"',
  ],
  [
    'limit: {max: "{{ params.maxPod«¦s» ?? 10 }}"}',
    'limit.max',
    'no rule reads its "maxPods"',
    '{params: {maxPods: 3}}',
  ],
  [
    cel('containers.map(c, c.ports).flatten().all(p, has(p.host«¦Port»))'),
    'require[0].cel',
    'there is no field "host"',
  ],
]);

slips('a unit that is off', [
  [must(`every: "${MEMORY}", atMost: 512«m¦Mi»`), 'require[0].atMost', 'write 512Mi'],
  [must(`every: "${MEMORY}", atMost: «512¦536870912», greaterThan: 0`), 'require[0].atMost', 'is 512 bytes'],
  [must(`every: "${CPU}", atMost: 500«M¦m»`), 'require[0].atMost', 'write 500m'],
  [must(`every: "${CPU}", atMost: «500¦64»`), 'require[0].atMost', 'is 500 cores'],
  [
    must('path: object.spec.terminationGracePeriodSeconds, atMost: «5m¦300»'),
    'require[0].atMost',
    'write 300',
  ],
  [
    'limit: {sum: podResources.requests.memory, max: "{{ params.max }}"}',
    'limit.max',
    'write 64Mi',
    '{params: {max: 64«m¦Gi»}}',
  ],
  ['limit: {«¦sum: podResources.requests.memory, »max: 64Gi}', 'limit.max', 'add sum'],
  [
    'mutate: {defaults: {spec: {containers: [{name: a, resources: {limits: {memory: 256«m¦Mi»}}}]}}}',
    'mutate.defaults.spec.containers[0].resources.limits.memory',
    'write 256Mi',
  ],
  [
    cel("containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('512«m¦Mi»')))"),
    'require[0].cel',
    'write 512Mi',
  ],
]);

slips('a request that never comes', [
  [matching('kinds: [«ClusterRole¦Namespace»], namespaces: [a]'), 'match.namespaces', 'every one passes'],
  [
    on('Node«¦, Pod»', ANY),
    'spec.match.namespaceSelector',
    'in no namespace',
    '{match: {namespaceSelector: {matchLabels: {a: b}}}}',
  ],
  [matching('scope: «Cluster¦Namespaced»'), 'match.scope', 'no Pod is cluster-scoped'],
  [on('PersistentVolume«¦Claim»', 'limit: {per: [namespace], max: 1}'), 'limit.per[0]', 'always missing'],
  [
    matching('namespaces: ["«prod¦team»-a*"]'),
    'match.namespaces',
    "the policy's namespaces too",
    '{match: {kinds: [Pod], namespaces: ["team-*"]}}',
  ],
  [
    matching('namespaces: [team-a«¦, b»], excludeNamespaces: ["team-*"]'),
    'match.namespaces',
    'leaves out all',
  ],
  [
    matching('objectSelector: {matchLabels: {«env¦tier»: dev}}'),
    'match.objectSelector.matchLabels.env',
    'nothing meets both',
    '{match: {kinds: [Pod], objectSelector: {matchLabels: {env: prod}}}}',
  ],
  [
    matching('kinds: [Pod«¦, Service»], any: [{kinds: [Service]}, {names: [a]}]'),
    'match.any[0].kinds',
    'add Service',
  ],
  [
    on(
      'Service«]¦], operations: [DELETE]», names: [a',
      `when: [{path: request.operation, equals: DELETE}], ${ANY}`,
    ),
    'when[0]',
    'match.operations',
  ],
  [
    `match: {operations: [CREATE«¦, UPDATE»]}, ${must('path: oldObject.metadata.labels.a, exists: true')}`,
    'require[0].path',
    'oldObject is always missing',
  ],
]);

test.each([
  on('Role', must('none: "object.rules[*].verbs[*]", equals: "*"')),
  on('Ingress', must('none: "object.spec.rules[*].host", startsWith: "*."')),
  must('path: object.metadata.annotations.hosts, notEquals: "*"'),
  must('every: "containers[*].image", like: ["nginx:1.*", "*.example.com/*"]'),
  must('every: "containers[*].securityContext.capabilities.drop", equals: [ALL]'),
  must('path: object.spec.nodeSelector, equals: "{{ oldObject.spec.nodeSelector }}"'),
  must('every: "containers[*].resources.limits.hugepages-2Mi", atMost: 1Gi'),
  on('Service, Gizmo.example.com', must('path: object.spec.type, equals: Fancy')),
  on('ClusterRole', 'require: [{cel: "false", message: "in {{ namespace }}"}]'),
  matching('kinds: [ClusterRole], excludeNamespaces: [kube-system], names: ["system:*"]'),
  'limit: {sum: podResources.requests.cpu, max: 500}',
  matching(String.raw`users: ['CORP\dave', 'HOST$'], groups: ['cn=a,ou=b']`),
  cel("type(object.spec.priority) == string && object.spec.priority == '0'"),
  cel("object.kind == 'CronJob' ? has(object.spec.jobTemplate) : has(object.spec.hostPID)"),
  cel("object.metadata.labels.all(key, key != 'example.com/a')"),
  on('PersistentVolume', 'reference: {to: StorageClass, names: [object.spec.storageClassName]}'),
])('{%s} is as it is meant', (rule) => {
  expect(diagnosticsOf(policyOf(`{${rule}}`))).toEqual([]);
});

test.each([
  ['{namespaces: ["^team-.*$"]}', 'write "team-*"'],
  ['{kinds: [Node], namespaces: [a]}', 'none is excepted'],
  ['{kinds: [Service], where: [{path: object.spec.type, equals: nodeport}]}', 'did you mean "NodePort"'],
])("an exception's match %s is checked too", (match, text) => {
  const document = gateException('e', { policies: [{ name: 'p' }], match: yaml(match) });
  expect(diagnosticsOf(document)).toEqual([expect.stringMatching(/^warning/)]);
  expect(diagnosticsOf(document)[0]).toContain(text);
});

test("a custom kind's paths, types and enums come from its CRD", () => {
  const properties = {
    tier: { type: 'string', enum: ['Gold', 'Silver'] },
    zones: { type: 'array', items: { type: 'string' } },
    extra: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
  const crd = customKind('Gizmo', [{ name: 'v1' }]);
  crd.spec.versions[0].schema = { openAPIV3Schema };
  const require = yaml(`[{path: object.spec.teir, exists: true}, {path: object.spec.tier, equals: gold},
    {path: object.spec.zones, equals: a}, {path: object.spec.extra.any.thing, equals: a}, {path: object.metadata.name, equals: a}]`);
  const { diagnostics } = compilePolicy(
    policyOf({ match: { kinds: ['Gizmo'] }, require }),
    withCustomKinds(builtinCatalog, [crd]),
  );
  expect(diagnostics.map(({ message }) => message)).toEqual([
    expect.stringContaining('did you mean "tier"'),
    expect.stringContaining('did you mean "Gold"'),
    expect.stringContaining('object.spec.zones[*]'),
  ]);
});

test('a policy with any number of slips loads, and shows the first', () => {
  const wrong = Array.from({ length: 5000 }, (_, index) => `Type${index}`);
  const rules = [{ name: 'r', require: [{ path: 'object.spec.type', notIn: wrong }] }];
  const { value, diagnostics } = compilePolicy(
    gatePolicy('p', { match: { kinds: ['Service'] }, rules }),
    builtinCatalog,
  );
  expect(value).toBeDefined();
  expect(diagnostics).toHaveLength(201);
});

test('a list in params that thousands of conditions use is looked at only so often', () => {
  const params = { types: ['nodeport', ...Array.from({ length: 5000 }, () => 'NodePort')] };
  const require = Array.from({ length: 5000 }, () => ({
    path: 'object.spec.type',
    in: '{{ params.types }}',
  }));
  const found = diagnosticsOf(policyOf({ match: { kinds: ['Service'] }, require }, { params }));
  expect(found.length).toBeLessThan(50);
  expect(found[0]).toMatch(/^warning .*did you mean "NodePort"/);
});
