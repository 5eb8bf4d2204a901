import { expect, test } from '@jest/globals';
import { exceptionStatus, policyStatus } from '../../../src/controllers/status/status.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { withCustomKinds } from '../../../src/k8s/custom-kinds.js';
import { compilePolicy } from '../../../src/policy/compile.js';
import { compileException } from '../../../src/policy/exception.js';
import { Rollout } from '../../../src/replica/policies/rollout.js';
import { anyCrd } from '../../support/fixtures/report-crds.js';
import { gateException, gatePolicy } from '../../support/policies.js';

const serving = (...kinds: string[]) =>
  withCustomKinds(
    builtinCatalog,
    kinds.map((name) => name.split('/')).map(([group, kind]) => anyCrd(group, 'v1', kind, 'Namespaced')),
  );
const ONE = serving('old.example/Widget');
const BOTH = serving('new.example/Widget', 'old.example/Widget');
const OTHER = serving('new.example/Widget');

const ruleOn = (kind: string, rule: object) =>
  gatePolicy('p', { rules: [{ name: 'r', match: { kinds: [kind] }, ...rule }] });
const limitOn = (kind: string) => ruleOn(kind, { limit: { max: 1 } });
const stored = (document, generation = 1, status = {}) => ({
  ...document,
  metadata: { ...document.metadata, uid: 'u', generation },
  status,
});

function started(object, catalog) {
  const rollout = new Rollout(object, false, object.kind === 'GatePolicy' ? compilePolicy : compileException);
  rollout.update(object, catalog);
  rollout.advance(() => undefined);
  return rollout;
}

const statusOf = (rollout) =>
  rollout.object.kind === 'GatePolicy'
    ? policyStatus(rollout, [], undefined, 0)
    : exceptionStatus(rollout, [], 0);

test.each([
  ['match', limitOn('Widget')],
  ['what a limit counts', ruleOn('Pod', { limit: { of: { kinds: ['Widget'] }, max: 1 } })],
  [
    'a lookup',
    ruleOn('Pod', {
      variables: [{ name: 'widgets', lookup: { kind: 'Widget' } }],
      require: [{ cel: 'size(variables.widgets) > 0' }],
    }),
  ],
  [
    'what generate follows',
    ruleOn('Widget', {
      generate: { object: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } } },
    }),
  ],
  ['an exception', gateException('e', { policies: [{ name: 'p' }], match: { kinds: ['Widget'] } })],
])('a bare name in %s means the same on a replica that runs and one that starts', (_, document) => {
  for (const catalog of [BOTH, OTHER, builtinCatalog]) {
    const running = started(stored(document), ONE);
    const fresh = started(stored(document, 1, statusOf(running)), catalog);
    running.update(running.object, catalog);
    for (const { latest } of [running, fresh]) {
      expect(latest.value?.bareKinds).toEqual({ Widget: 'old.example' });
      expect(latest.diagnostics.map(({ message }) => message)).toEqual(
        catalog === builtinCatalog ? [] : [expect.stringContaining('by writing Widget.old.example')],
      );
    }
  }
});

test('a replica that took the name otherwise, or could not tell, follows status', () => {
  const status = statusOf(started(stored(limitOn('Widget')), ONE));
  for (const catalog of [OTHER, BOTH]) {
    const rollout = started(stored(limitOn('Widget')), catalog);
    rollout.update(stored(limitOn('Widget'), 1, status), catalog);
    expect(rollout.accepted.rules[0].kinds).toEqual([{ group: 'old.example', kind: 'Widget' }]);
  }
});

test('status keeps a name through a broken edit, and forgets it once the group is written', () => {
  const status = statusOf(started(stored(limitOn('Widget')), ONE));
  const kindsAfter = (kind: string) => statusOf(started(stored(limitOn(kind), 2, status), BOTH)).kinds;
  expect(kindsAfter('Pdo')).toEqual({ Widget: 'old.example' });
  expect(kindsAfter('Widget.new.example')).toBeUndefined();
});

test("a CRD that takes a built-in kind's name changes nothing", () => {
  const { latest } = started(stored(limitOn('Service')), serving('serving.example/Service'));
  expect(latest.value.rules[0].kinds).toEqual([{ group: '', kind: 'Service' }]);
  expect(latest.diagnostics).toEqual([]);
});

test('a policy is compiled again only for the CRDs that it names', () => {
  const rollout = started(stored(limitOn('Widget.old.example')), builtinCatalog);
  expect(rollout.update(rollout.object, serving('old.example/Gadget'))).toBe(false);
  expect(rollout.update(rollout.object, ONE)).toBe(true);
});
