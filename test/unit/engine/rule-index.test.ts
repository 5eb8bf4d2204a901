import { expect, test } from '@jest/globals';
import { namespace, pod } from '../../support/fixtures/objects.js';
import { gatePolicy, requestFor, staticEngineOf } from '../../support/policies.js';
import { Random } from '../../support/random.js';

const KEYS = ['app', 'tier', 'constructor'];
const VALUES = ['a', 'b'];
const NAMESPACES = ['one', 'two', 'three', 'unknown'];

function randomWorld(random: Random) {
  const labels = () =>
    Object.fromEntries(KEYS.filter(() => random.chance(0.5)).map((key) => [key, random.pick(VALUES)]));
  const expression = () => {
    const operator = random.pick(['In', 'In', 'NotIn', 'Exists', 'DoesNotExist']);
    return {
      key: random.pick(KEYS),
      operator,
      ...(operator.endsWith('In') && { values: VALUES.slice(random.below(2)) }),
    };
  };
  const filter = () => ({
    ...(random.chance(0.6) && { objectSelector: { matchExpressions: [expression()] } }),
    ...(random.chance(0.5) && { namespaceSelector: { matchExpressions: [expression()] } }),
    ...(random.chance(0.2) && {
      [random.pick(['namespaces', 'excludeNamespaces'])]: [random.pick(NAMESPACES)],
    }),
  });
  const rule = () =>
    random.pick([
      { require: [{ path: 'object.spec.hostname', exists: true }] },
      { require: [{ path: 'oldObject.spec.hostname', exists: true }] },
      { limit: { max: 0 } },
      { limit: { max: 0, of: filter() } },
      { mutate: { merge: { metadata: { labels: labels() } } } },
    ]);
  const policies = Array.from({ length: 12 }, (_, index) =>
    gatePolicy(`policy-${index}`, {
      match: { kinds: ['Pod'], ...filter() },
      rules: [{ name: 'rule', ...rule() }],
    }),
  );
  const namespaces = NAMESPACES.slice(0, -1).map((name) => namespace(name, { labels: labels() }));
  return { labels, engine: staticEngineOf(policies, namespaces).engine };
}

// An explained request meets every rule, so it is the reference.
test('indexing rules by label and namespace changes no verdict and no mutation', async () => {
  let violations = 0;
  for (let seed = 0; seed < 40; seed++) {
    const random = new Random(seed);
    const { engine, labels } = randomWorld(random);
    for (let round = 0; round < 15; round++) {
      const place = random.pick(NAMESPACES);
      const version = () => pod(place, 'web', { labels: labels() });
      const request = requestFor(version(), random.chance(0.5) ? { oldObject: version() } : {});
      const filed = await engine.validate(request);
      const reference = await engine.validate(request, { explain: true });
      expect([filed.violations, filed.errors]).toEqual([reference.violations, reference.errors]);
      expect((await engine.mutate(request)).object).toEqual(
        (await engine.mutate(request, { explain: true })).object,
      );
      violations += filed.violations.length;
    }
  }
  expect(violations).toBeGreaterThan(300);
});
