import { expect, test } from '@jest/globals';
import { configurationFor } from '../../../src/controllers/registration/webhook-entries.js';
import { policyStatus, whyNotLoaded } from '../../../src/controllers/status/status.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { compilePolicy } from '../../../src/policy/compile.js';
import { PolicyRoom } from '../../../src/replica/policies/policy-room.js';
import { Rollout } from '../../../src/replica/policies/rollout.js';

const specOn = (kind: string) => ({ match: { kinds: [kind] }, rules: [{ name: 'r', limit: { max: 1 } }] });
const policy = (generation: number, kind: string, status = {}) => ({
  apiVersion: 'tallygate.dev/v1alpha1',
  kind: 'GatePolicy',
  metadata: { name: 'p', uid: 'u', generation },
  spec: specOn(kind),
  status,
});

/** A replica's rollout after it has seen these versions, not ready for these reasons by the kind that is counted. */
function after(versions, reasons = {}, isFromFile = false) {
  const rollout = new Rollout(versions[0], isFromFile, compilePolicy);
  for (const version of versions) {
    rollout.update(version, builtinCatalog);
    rollout.advance(({ spec }) => {
      const reason = reasons[spec.match.kinds[0]];
      return reason && { reason, message: reason };
    });
  }
  return rollout;
}

const member = (name: string, generation: number, reason?: string) => ({
  name,
  report: { generations: { u: generation }, obstacles: reason ? { u: { reason, message: reason } } : {} },
});

function statusBy(leader, members = [member('a', leader.active?.generation)]) {
  return policyStatus(leader, members, whyNotLoaded(leader, members), 0);
}

test('replicas that saw different edits before a broken one all go by status', () => {
  const first = policy(1, 'Pod');
  const second = policy(2, 'Service');
  const broken = policy(3, 'Pdo');
  for (const [leaderSaw, generation] of [
    [[first, broken], 1],
    [[first, second, broken], 2],
    [[broken], undefined],
  ]) {
    const reported = { ...broken, status: statusBy(after(leaderSaw)) };
    for (const seen of [[], [first], [first, second], [first, second, broken]]) {
      expect(after([...seen, reported]).active?.generation).toBe(generation);
    }
  }
});

test('a status that is older than a broken edit takes no generation away', () => {
  const status = statusBy(after([policy(1, 'Pod')]));
  expect(after([policy(2, 'Service', status), policy(3, 'Pdo', status)]).active.generation).toBe(2);
});

test('a replica that starts keeps to the generation that its peers judge by, and waits for its indexes', () => {
  // The first generation is in force everywhere, though it never was Enforced.
  const status = statusBy(after([policy(1, 'Pod')]), [member('a', 1, 'UnknownKind')]);
  const leader = after([policy(1, 'Pod'), policy(2, 'Secret', status)], { Secret: 'Forbidden' });
  const stored = policy(2, 'Secret', statusBy(leader));
  expect(after([stored], { Secret: 'Forbidden', Pod: 'Syncing' })).toMatchObject({
    active: { generation: 1, spec: specOn('Pod') },
    isSyncing: true,
  });
  expect(after([stored], { Secret: 'Forbidden' })).toMatchObject({
    active: { generation: 1 },
    isSyncing: false,
  });
});

test('an edit takes over from a generation that is stuck', () => {
  const rollout = after([policy(1, 'Pod')]);
  rollout.update(policy(2, 'Pod'), builtinCatalog);
  rollout.advance(() => ({ reason: 'Stale', message: '' }));
  expect(rollout.active.generation).toBe(2);
});

test.each([
  ['Stale', true],
  ['Syncing', false],
  ['Forbidden', false],
  ['UnknownKind', false],
])('a new policy from a file that is %s is in force: %s', (reason, isInForce) => {
  expect(after([policy(0, 'Pod')], { Pod: reason }, true).active !== undefined).toBe(isInForce);
});

test('status gives the cause that needs a person, and names only the replicas that have it', () => {
  const members = [member('a', 1, 'Syncing'), member('c', 1, 'Forbidden'), member('b', 1, 'Forbidden')];
  expect(whyNotLoaded(after([policy(2, 'Pod')]), members)).toEqual({
    reason: 'Forbidden',
    message: 'on b, c: Forbidden',
  });
});

test('status names the replicas that lack the generation which stays in force', () => {
  const members = [member('a', 1), member('b', undefined)];
  expect(whyNotLoaded(after([policy(2, 'Pdo')]), members).message).toBe(
    'this generation does not compile; generation 1 stays in force, but not on b',
  );
});

test.each([
  ['an earlier generation', policy(2, 'Service'), specOn('Service')],
  ['the same generation with another spec', policy(3, 'Service'), specOn('Service')],
  ['a broken generation', policy(2, 'Pdo', statusBy(after([policy(1, 'Secret')]))), specOn('Secret')],
  ['a broken generation with none before it', policy(1, 'Pdo'), undefined],
])('after a restore to %s, nothing of the lost one stays', (_, restored, spec) => {
  expect(after([policy(3, 'Pod'), restored]).active?.spec).toEqual(spec);
});

test('where status must shrink, it first gives up the copy that no replica needs yet', () => {
  const status = statusBy(after([policy(1, 'Pod')]));
  const reasons = { Secret: 'Forbidden' };
  const leader = after([policy(1, 'Pod'), policy(2, 'Secret', status)], reasons);
  const startedWith = (shrinkage: number) => {
    const shrunk = policyStatus(leader, [member('a', 1, 'Forbidden')], undefined, 0, shrinkage);
    return after([policy(2, 'Secret', shrunk)], reasons).active?.spec;
  };
  expect([0, 1, 2, 3].map(startedWith)).toEqual([specOn('Pod'), specOn('Pod'), specOn('Pod'), undefined]);
});

test('a failure of the compiler, or a damaged copy, is an error of that policy alone', () => {
  const rollout = new Rollout(policy(1, 'Pod'), false, () => {
    throw new RangeError('Maximum call stack size exceeded');
  });
  rollout.update(rollout.object, builtinCatalog);
  expect(statusBy(rollout).conditions[0]).toMatchObject({
    status: 'False',
    message: 'Tallygate failed to compile it: Maximum call stack size exceeded',
  });
  const damaged = { lastAccepted: { generation: 1, spec: { gzip: 'AAAA' } } };
  expect(after([policy(2, 'Pdo', damaged)]).active).toBeUndefined();
});

test('a policy that there is no room for is refused, displaces none, and is taken once there is', () => {
  const shares = { policies: after([policy(1, 'Pod')]).bytes * 1.5, exceptions: 1000 };
  const [first, second] = [1, 2].map(() => new Rollout(policy(1, 'Pod'), false, compilePolicy));
  const load = (...rollouts) => {
    const room = new PolicyRoom(rollouts, shares);
    for (const rollout of rollouts) rollout.update(rollout.object, builtinCatalog, room);
    return rollouts.map(({ accepted }) => accepted?.generation);
  };
  expect(load(first, second)).toEqual([1, undefined]);
  expect(statusBy(second).conditions[0].message).toContain('raise resources.limits.memory');
  expect(load(second, first)).toEqual([undefined, 1]);
  first.update(policy(2, 'Pod'), builtinCatalog, new PolicyRoom([first, second], shares));
  expect(first.accepted.generation).toBe(2);
  expect(new PolicyRoom([first], shares).leftFor({ kind: 'GateException' })).toBe(1000);
  expect(load(second)).toEqual([1]);
});

test('a webhook configuration that comes back has a new hash to be proven by', () => {
  const endpoint = {
    address: { url: 'https://127.0.0.1' },
    caBundle: '',
    token: 't',
    timeoutSeconds: 5,
    exemptNamespaces: [],
  };
  const hashAt = (generation: number) => configurationFor('validate', new Map(), endpoint, generation).hash;
  expect(hashAt(1)).toBe(hashAt(1));
  expect(hashAt(3)).not.toBe(hashAt(1));
});
