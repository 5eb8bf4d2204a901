import { describe, expect, test } from '@jest/globals';
import { diagnosticsOf, requestFor, staticEngineOf } from '../../../support/policies.js';
import { Random } from '../../../support/random.js';
import { judge, make, policyOf, said } from '../../engine/helpers.js';

const DIGEST = `sha256:${'ab'.repeat(32)}`;
const running = (image) => make('Pod', 'a/p', { spec: { containers: [{ name: 'c', image }] } });
const showing = (message, spec = {}) => policyOf({ require: [{ cel: 'false' }], message }, spec);

describe('images', () => {
  test.each([
    ['nginx', 'docker.io library/nginx latest '],
    ['nginx:1', 'docker.io library/nginx 1 '],
    ['bitnami/redis:7.2', 'docker.io bitnami/redis 7.2 '],
    ['docker.io/nginx', 'docker.io library/nginx latest '],
    ['index.docker.io/nginx', 'docker.io library/nginx latest '],
    ['localhost/app', 'localhost app latest '],
    ['localhost:5000/app', 'localhost:5000 app latest '],
    ['registry:5000/a/b/c:v1', 'registry:5000 a/b/c v1 '],
    ['[::1]:5000/app:v1', '[::1]:5000 app v1 '],
    ['example.com:5000', 'docker.io library/example.com 5000 '],
    ['docker.io.example.com/nginx', 'docker.io.example.com nginx latest '],
    [`nginx@${DIGEST}`, `docker.io library/nginx  ${DIGEST}`],
    [`ghcr.io/a/b:1@${DIGEST}`, `ghcr.io a/b 1 ${DIGEST}`],
  ])('%s', async (reference, parts) => {
    const fields = ['registry', 'repository', 'tag', 'digest'];
    const cel = fields.map((field) => `image(containers[0].image).?${field}.orValue('')`).join(" + ' ' + ");
    const byPath = fields.map((field) => `{{ images[0].${field} ?? '' }}`).join(' ');
    const policy = showing(`${byPath}|{{ variables.parts }}|`, { variables: [{ name: 'parts', cel }] });
    expect(await judge(policy, running(reference))).toEqual([`${parts}|${parts}|`]);
  });

  test('a policy that binds the name keeps its meaning', async () => {
    const rule =
      '{require: [{every: "containers[*]", as: images, satisfies: [{path: images.name, equals: c}]}]}';
    expect(diagnosticsOf(policyOf(rule))).toEqual([]);
    expect(await judge(policyOf(rule), running('nginx'))).toEqual([]);
  });
});

describe('now', () => {
  const at = async (time, rule, object = running('x'), more = {}) => {
    const clock = { now: () => Date.parse(time), monotonic: () => 0 };
    return said(await staticEngineOf([policyOf(rule)], [], clock).engine.validate(requestFor(object, more)));
  };

  test('is compared with a date in an annotation', async () => {
    const rule =
      '{require: [{path: object.metadata.annotations.expires, greaterThan: "{{ now }}"}], message: expired}';
    const object = make('Pod', 'a/p', { annotations: { expires: '2027-03-01' } });
    expect(await at('2027-02-28T23:59:59Z', rule, object)).toEqual([]);
    expect(await at('2027-03-01T00:00:00Z', rule, object)).toEqual(['expired']);
  });

  test('is a timestamp in CEL, with time zones, and an update is no old violation', async () => {
    const rule = { require: [{ cel: "now.getDayOfWeek('Asia/Tokyo') != 6" }], message: 'weekend' };
    expect(await at('2027-01-01T14:59:00Z', rule)).toEqual([]);
    expect(await at('2027-01-01T15:00:00Z', rule, running('x'), { oldObject: running('x') })).toEqual([
      'weekend',
    ]);
  });
});

test('a path as a step picks a maximum by tier, and a missing tier takes the default', async () => {
  const policy = showing('{{ params.max[namespaceObject.metadata.labels.tier] ?? 10 }}', {
    params: { max: { gold: 99 } },
  });
  const inTier = (tier) =>
    judge(policy, running('x'), { inventory: [make('Namespace', 'a', { labels: { tier } })] });
  expect(await Promise.all(['gold', 'tin', 'constructor', undefined].map(inTier))).toEqual([
    ['99'],
    ['10'],
    ['10'],
    ['10'],
  ]);
});

test('HostnameSuffix finds exactly the hosts that overlap', async () => {
  const random = new Random(1);
  const host = () =>
    [
      ...(random.chance(0.4) ? ['*'] : ['w']),
      ...Array.from({ length: random.below(4) }, () => random.pick(['a', 'b'])),
    ].join('.');
  const covers = (left, right) => left === right || (left.startsWith('*') && right.endsWith(left.slice(1)));
  const policy = policyOf('{unique: {keys: [object.spec.hostname], compare: HostnameSuffix}}');
  const on = (name, hostname) => make('Pod', `a/${name}`, { spec: { hostname } });
  const seen = new Set();
  for (let round = 0; round < 400; round++) {
    const [held, wanted] = [host(), host()];
    const overlaps = covers(held, wanted) || covers(wanted, held);
    const lines = await judge(policy, on('new', wanted), { inventory: [on('old', held)] });
    expect({ held, wanted, overlaps: lines.length > 0 }).toEqual({ held, wanted, overlaps });
    seen.add(overlaps);
  }
  expect(seen.size).toBe(2);
});

test.each([
  ['{limit: {per: [now], max: 1}}', /^error .*per\[0\].*can't read now/],
  ['{limit: {sum: podResources.request.cpu, max: 1}}', /^warning .*sum.*no field "request".*"requests"/],
  ['{require: [{path: images.tag, exists: true}]}', /^warning .*write images\[\*\]\.tag/],
  ['{require: [{path: node.metadata.name, exists: true}]}', /^error .*node/],
  ['{limit: {max: 1, warnAt: 120%}}', /^error .*warnAt.*up to 100%/],
  ['{limit: {max: 1, warnAt: soon}}', /^error .*warnAt.*or an amount/],
  ['{limit: {max: 10, warnAt: 80}}', /^warning .*warnAt.*write 80%/],
  ['{limit: {max: 1, terminating: Never}}', /^error .*terminating.*UntilGracePeriodEnds/],
  ['{limit: {max: 1, podStates: [Crashlooping]}}', /^warning .*"CrashLooping"/],
  ['{limit: {max: 1, allowRollouts: true}}', /^error .*allowRollouts.*add podStates/],
  [
    '{limit: {max: "{{ request.uid }}", podStates: [CrashLooping], allowRollouts: true}}',
    /^error .*max may read only/,
  ],
  ['{limit: {max: 1, per: [namespace], steer: true}}', /^error .*steer.*node\.metadata\.name/],
  ['{match: {kinds: [Service]}, limit: {max: 1, per: [node.metadata.name]}}', /^error .*per\[0\].*\[Pod\]/],
  ['{match: {kinds: [Secret]}, limit: {max: 1, showUsage: true}}', /^error .*showUsage.*never shown/],
  ['{rate: {max: 1, window: 60}}', /^error .*window.*such as 30s/],
  ['{rate: {max: 1, window: 1d}}', /^error .*window.*24h/],
  ['{rate: {max: 1.5, window: 1m}}', /^error .*max.*whole number/],
  ['{reference: {to: Secrets}}', /^error .*to.*"Secret"/],
  ['{reference: {to: Service}}', /^error .*reference.*under "names"/],
  ['{reference: {to: Namespace}}', /^error .*to.*finalizer/],
  [
    '{match: {kinds: [Node]}, reference: {to: Secret, names: [object.metadata.name]}}',
    /^error .*to.*no namespace/,
  ],
])('%s names the place and the fix', (rule, expected) => {
  expect(diagnosticsOf(policyOf(rule))).toEqual([expect.stringMatching(expected)]);
});
