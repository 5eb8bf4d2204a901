import { expect, test } from '@jest/globals';
import { ForeignEdits } from '../../../src/controllers/registration/foreign-edits.js';
import { RejectedCalls } from '../../../src/controllers/registration/rejected-calls.js';
import { callsFor } from '../../../src/controllers/registration/webhook-calls.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { gatePolicy, policySet } from '../../support/policies.js';
import { steppedClock } from '../../support/stepped-clock.js';

const policy = gatePolicy(
  'p',
  "{match: {kinds: ['*']}, rules: [{name: r, require: [{path: object.metadata.name, exists: true}]}]}",
);
const wanted = callsFor(policySet([policy]).policies, builtinCatalog);

test("others' edits are undone later and later, up to a minute, until there has been peace", () => {
  const clock = steppedClock();
  const edits = new ForeignEdits(clock);
  const waitSeconds = () => {
    edits.note();
    const waitMs = edits.undoAt - clock.monotonic();
    clock.step(waitMs);
    return waitMs / 1000;
  };
  expect(Array.from({ length: 11 }, waitSeconds)).toEqual([0, 0, 0, 1, 2, 4, 8, 16, 32, 60, 60]);
  expect(edits.isFight).toBe(true);
  clock.step(20_000);
  expect(edits.isFight).toBe(false);
  expect(waitSeconds()).toBe(60);
  clock.step(301_000);
  expect([waitSeconds(), edits.isFight]).toEqual([0, false]);
});

test('the rejected calls of a rule on every kind are found in fewer trials than there are calls', async () => {
  const rejected = new RejectedCalls(steppedClock());
  let forbidden = ['persistentvolumes', 'roles'];
  let trials = 0;
  const trial = async (calls) => {
    trials++;
    return [...calls.values()].find(({ resource }) => forbidden.includes(resource.plural))?.resource.plural;
  };
  expect(await rejected.find(wanted, () => false, trial)).toBe(true);
  expect(rejected.explain(wanted)).toContain(
    'for CREATE persistentvolumes, UPDATE persistentvolumes, CREATE roles in rbac.authorization.k8s.io, UPDATE roles in rbac.authorization.k8s.io, so',
  );
  expect(trials).toBeLessThan(wanted.size / 2);

  forbidden = ['roles'];
  await rejected.retry(wanted, trial);
  expect(rejected.without(wanted).size).toBe(wanted.size - 2);
});

test('where the cluster takes only so many rules, those that are stored keep their place', async () => {
  const rejected = new RejectedCalls(steppedClock());
  const stored = [...wanted.keys()].slice(-10);
  await rejected.find(
    wanted,
    (key) => stored.includes(key),
    async ({ size }) => (size > 10 ? 'too many' : undefined),
  );
  expect([...rejected.without(wanted).keys()]).toEqual(stored);
});
