import { expect, test } from '@jest/globals';
import { StaticEngine } from '../../../src/engine/static-engine.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { systemClock } from '../../../src/util/clock.js';
import { configMap } from '../../support/fixtures/objects.js';
import { diagnosticsOf, gatePolicy, policySet, requestFor, staticEngineOf } from '../../support/policies.js';

const policyOf = (rule, kinds = ['ConfigMap']) =>
  gatePolicy('p', { match: { kinds }, rules: [{ name: 'r', ...rule }] });
const requiring = (cel, kinds?) => policyOf({ require: [{ cel }] }, kinds);

const MAY_SCALE =
  "authorizer.group('apps').resource('deployments').namespace(namespace).check('patch').allowed()";
const ANN = { username: 'ann', groups: ['dev'], uid: '7', extra: { scopes: ['a'] } };
const requestBy = (userInfo, object = configMap('web', 'c')) =>
  requestFor(object, { userInfo, resource: { group: '', version: 'v1', resource: 'configmaps' } });

const review = (spec, allowed) => ({
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SubjectAccessReview',
  spec,
  status: { allowed },
});

async function outcome({ engine }, request = requestBy(ANN)) {
  const { violations, errors } = await engine.validate(request);
  return errors[0]?.message ?? (violations.length > 0 ? 'denied' : 'allowed');
}

/** With an API server that gives this status, or fails with it. */
function online(policy, status) {
  const asked = [];
  const reader = async ({ review: spec }) => {
    asked.push(JSON.parse(JSON.stringify(spec)));
    if (status instanceof Error) throw status;
    return [{ status }];
  };
  return {
    asked,
    engine: StaticEngine.empty(policySet([policy]), builtinCatalog, systemClock, { reader }).engine,
  };
}

test('a question is asked once, with all that is known of the requester', async () => {
  const ask = "authorizer.requestResource.subresource('x').check('delete')";
  const cluster = online(requiring(`${ask}.errored() && ${ask}.error() == 'e' && ${ask}.reason() == 'r'`), {
    reason: 'r',
    evaluationError: 'e',
  });
  expect(await outcome(cluster)).toBe('allowed');
  const resourceAttributes = {
    group: '',
    version: '*',
    resource: 'configmaps',
    subresource: 'x',
    namespace: 'web',
    name: 'c',
    verb: 'delete',
  };
  expect(cluster.asked).toEqual([
    { user: 'ann', groups: ['dev'], uid: '7', extra: ANN.extra, resourceAttributes },
  ]);
});

test('an API server that fails gives an error, unless the answer does not matter', async () => {
  const down = new Error('down');
  expect(await outcome(online(requiring(`!${MAY_SCALE}`), down))).toMatch(
    /authorizer's answer to .*"ann".* can't be read: down/,
  );
  expect(await outcome(online(requiring(`${MAY_SCALE} || true`), down))).toBe('allowed');
});

test('an object can make neither many reviews nor large ones', async () => {
  const many = online(
    requiring("lists.range(100).all(n, authorizer.path('/' + string(n)).check('get').allowed())"),
    { allowed: true },
  );
  expect(await outcome(many)).toMatch(/at most 32 reads/);
  expect(many.asked).toHaveLength(32);
  const large = online(requiring("authorizer.path(object.data.a).check('get').allowed()"), { allowed: true });
  expect(
    await outcome(large, requestBy(ANN, { ...configMap('web', 'c'), data: { a: 'a'.repeat(5000) } })),
  ).toMatch(/longer than the 4096/);
});

test('a review is not judged by making another', async () => {
  const cluster = online(requiring("authorizer.path('/').check('get').allowed()", ['SubjectAccessReview']), {
    allowed: true,
  });
  expect(await outcome(cluster, requestFor(review({}, false), { userInfo: ANN }))).toMatch(
    /remove that from kinds/,
  );
});

test('offline, the reviews in the inventory answer, and nothing else does', async () => {
  const resourceAttributes = { group: 'apps', resource: 'deployments', namespace: 'web', verb: 'patch' };
  const inventory = [
    review({ groups: ['dev'], resourceAttributes }, true),
    review({ user: 'bob', resourceAttributes }, false),
  ];
  const offline = staticEngineOf([requiring(MAY_SCALE)], inventory);
  expect(await outcome(offline)).toBe('allowed');
  expect(await outcome(offline, requestBy({ username: 'bob', groups: ['dev'] }))).toBe('denied');
  expect(await outcome(offline, requestBy({ username: 'cy' }))).toMatch(
    /put a SubjectAccessReview .*"user":"cy"/,
  );
  expect(await outcome(offline, requestBy(ANN, configMap('other', 'c')))).toMatch(/no authorizer to ask/);
});

test('it needs a request, so no audit, index or path reads it', () => {
  expect(policySet([requiring(MAY_SCALE)]).rules[0].auditSkipReason).toBe('it asks the authorizer');
  const counting = policyOf({ limit: { of: { where: [{ cel: MAY_SCALE }] }, max: 1 } });
  expect(diagnosticsOf(counting).join()).toMatch(/can't read authorizer/);
  expect(diagnosticsOf(policyOf({ require: [{ path: 'authorizer.a', exists: true }] })).join()).toMatch(
    /ask it in a cel condition/,
  );
});

test('a policy that binds the name keeps its meaning', async () => {
  const policy = policyOf({
    forEach: { path: 'object.data.*', as: 'authorizer' },
    require: [{ cel: "authorizer == 'rbac'" }],
  });
  const judge = (mode) =>
    outcome(staticEngineOf([policy]), requestBy(ANN, { ...configMap('web', 'c'), data: { mode } }));
  expect([await judge('rbac'), await judge('node')]).toEqual(['allowed', 'denied']);
  expect(policySet([policy]).rules[0].auditSkipReason).toBeUndefined();
});
