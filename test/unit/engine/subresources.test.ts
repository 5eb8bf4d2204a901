import { expect, test } from '@jest/globals';
import { diagnosticsOf } from '../../support/policies.js';
import { judge, make, mutated, NEVER, policyOf } from './helpers.js';

const check = 'require: [{cel: "true"}]';
const byUser = 'require: [{path: request.userInfo.username, equals: bot}]';
const merging = 'mutate: {merge: {spec: {replicas: 1}}}';

test.each(
  [
    [`${check}, match: {operations: [DELETE]}`, /eviction.*followEviction/],
    [`${check}, match: {kinds: ["*"], operations: [DELETE]}`, /eviction.*followEviction/],
    [`${check}, match: {operations: [DELETE], followEviction: false}`],
    [`${check}, match: {operations: [CREATE, DELETE], subresources: ["", eviction]}`],
    [`${check}, match: {kinds: [Secret], operations: [DELETE]}`],
    [
      `${byUser}, match: {kinds: [Deployment, ConfigMap]}`,
      /change a Deployment through its scale.*followScale/,
    ],
    [`${check}, existingViolations: Deny, match: {kinds: [StatefulSet], excludeUsers: [bot]}`, /followScale/],
    [`${byUser}, match: {kinds: ["*"]}`, /not judged under "\*"/],
    ['require: [{path: object.spec.replicas, atMost: 1}], match: {kinds: ["*"]}', /not judged under "\*"/],
    [`${byUser}, match: {kinds: [Deployment], followScale: false}`],
    [`${byUser}, match: {kinds: [Deployment], operations: [CREATE]}`],
    [`${byUser}, when: [{path: object.spec.paused, equals: true}], match: {kinds: [Deployment]}`],
    ['limit: {per: [object.spec.nodeName], max: 1}, match: {kinds: [Binding]}', /add Pod to match.kinds/],
    ['limit: {per: [object.spec.nodeName], max: 1}', /add Binding to match.kinds/],
    ['limit: {per: [object.spec.nodeName], max: 1}, match: {kinds: [Pod, Binding]}'],
    [`${check}, match: {kinds: [ValidatingAdmissionPolicyBinding]}`, /sends no webhook.*runAt/],
    [`${check}, match: {kinds: [ValidatingWebhookConfiguration]}, runAt: [Background]`],
    [`${check}, match: {kinds: [TokenReview]}`, /from 1.37 on/],
    [`${check}, match: {kinds: [ComponentStatus]}`, /can only be read/],
    [`${merging}, match: {kinds: [Deployment]}`, /applying the same file again/],
    [`${merging}, match: {kinds: [Deployment], operations: [CREATE]}`],
    [`${merging}, match: {kinds: [ReplicaSet], operations: [CREATE]}`, /add Deployment to match.kinds/],
    [
      'mutate: {defaults: {spec: {replicas: 2}}}, match: {kinds: [Deployment]}',
      /defaults.spec.replicas: the API server fills/,
    ],
    ['mutate: {defaults: {spec: {serviceAccountName: app}}}', /serviceAccountName: the API server fills/],
    [
      'mutate: {defaults: {imagePullPolicy: Always}}, forEach: {path: "containers[*]", as: c}',
      /imagePullPolicy: the API server fills/,
    ],
    ['mutate: {defaults: {livenessProbe: {timeoutSeconds: 5}}}, forEach: {path: "containers[*]", as: c}'],
    ['mutate: {defaults: {spec: {priorityClassName: low, securityContext: {runAsNonRoot: true}}}}'],
  ].map(([rule, ...warnings]) => [rule, warnings]),
)('{%s} warns %p', (rule, warnings) => {
  expect(diagnosticsOf(policyOf(`{${rule}}`))).toEqual(
    warnings.map((warning) => expect.stringMatching(warning)),
  );
});

const owned = make('Pod', 'a/web', { labels: { owner: 'ann' } });
const disowned = make('Pod', 'a/web');
const needsOwner = (match = {}) =>
  policyOf({
    require: [{ path: 'object.metadata.labels.owner', exists: true }],
    message: 'no',
    existingViolations: 'Deny',
    match,
  });
const throughStatus = (oldObject, username = 'ann') => ({
  oldObject,
  subResource: 'status',
  userInfo: { username },
});

test('status is judged only if a tenant changes the metadata that the rule reads', async () => {
  expect(await judge(needsOwner(), disowned, throughStatus(owned))).toEqual(['no']);
  expect(await judge(needsOwner(), disowned, throughStatus(owned, 'system:node:n1'))).toEqual([]);
  expect(
    await judge(
      needsOwner(),
      make('Pod', 'a/web', { annotations: { a: 'b' }, labels: {} }),
      throughStatus(disowned),
    ),
  ).toEqual([]);
  expect(await judge(needsOwner({ followStatus: false }), disowned, throughStatus(owned))).toEqual([]);
  expect(
    await judge(needsOwner({ subresources: ['', 'status'] }), disowned, throughStatus(disowned)),
  ).toEqual(['no']);
});

test('a label that a mutation keeps on UPDATE is put back through status too', async () => {
  const policy = policyOf(
    '{match: {operations: [UPDATE]}, mutate: {merge: {metadata: {labels: {owner: ann}}}}}',
  );
  expect((await mutated(policy, disowned, throughStatus(owned))).object).toEqual(owned);
});

const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace: 'a', name: 'web' } };

test('a followed eviction looks like a DELETE to the rule', async () => {
  const policy = policyOf({
    ...NEVER,
    match: { operations: ['DELETE'], followEviction: true },
    when: [
      { path: 'request.operation', equals: 'DELETE' },
      { path: 'oldObject.metadata.labels.owner', equals: 'ann' },
    ],
  });
  expect(await judge(policy, eviction, { subResource: 'eviction', inventory: [owned] })).toEqual(['no']);
  expect(await judge(policy, eviction, { subResource: 'eviction', inventory: [disowned] })).toEqual([]);
});

test('offline, a selector on a subresource needs the object in the inventory, and says so', async () => {
  const policy = policyOf({
    ...NEVER,
    match: { subresources: ['eviction'], objectSelector: { matchLabels: { owner: 'ann' } } },
  });
  expect(await judge(policy, eviction, { subResource: 'eviction', inventory: [owned] })).toEqual(['no']);
  expect(await judge(policy, eviction, { subResource: 'eviction' })).toEqual([
    'evaluation: Pod a/web is not in the inventory',
  ]);
});
