import { expect, test } from '@jest/globals';
import { makeHold, NODE_NAME, parseHold } from '../../../src/ledger/hold.js';
import { gatePolicy, policySet } from '../../support/policies.js';
import { specOf, storedIn } from '../../../src/replica/ledger/stored-ledger.js';
import { groupKey } from '../../../src/ledger/allowances/grant.js';
import { ONE } from '../../../src/k8s/quantity.js';

// During an upgrade two releases share one ledger. If a value here changes, they stop seeing each other's holds.

const write = { kind: 'Pod', namespace: 'shop', name: 'web 1', uid: 'u-1', after: 7n, namespaceVersion: 5n };
const LINE = 'id-1 Pod shop web%00201 u-1 7 5 t,pzdMszIBzU41XQcb,1';

test('a hold of format 1 is written and read as it always was', () => {
  const hold = makeHold('id-1', write, [{ counter: 't', slot: '["shop"]', value: '1' }]);
  expect(hold.line).toBe(LINE);
  expect(parseHold(LINE)).toEqual(hold);
});

test("a Binding's hold replaces a version that no pod reaches, in the 20 digits that the first release reads", () => {
  const hold = makeHold('id-1', write, [], NODE_NAME);
  expect(hold.line).toBe('id-1 Pod shop web%00201 u-1 99999999999999999999 5');
  expect(parseHold(hold.line)).toEqual(hold);
});

test.each(['1763596440927791001', '9'.repeat(40)])('a hold keeps every digit of version %s', (version) => {
  const { line } = makeHold('id-1', { ...write, after: BigInt(version) }, []);
  expect([line, String(parseHold(line).after)]).toEqual([
    `id-1 Pod shop web%00201 u-1 ${version} 5`,
    version,
  ]);
});

test.each([
  ['Pod', { limit: { podStates: ['Pending'], per: ['namespace'], max: 10 } }, '53761c74d056'],
  [
    'Ingress',
    { unique: { keys: ['object.spec.rules[*].host'], compare: 'Hostname', owner: 'namespace' } },
    '3afc8c28e167',
  ],
])('holds on %s are filed under the id that they always were', (kind, rule, id) => {
  const { rules } = policySet([
    gatePolicy('p', { match: { kinds: [kind] }, rules: [{ name: 'r', ...rule }] }),
  ]);
  expect(rules[0].requirements[0].id).toBe(id);
});

test('a ledger has format 2 while it has a line that the first release would erase, and only then', () => {
  const key = groupKey('t', '["shop"]');
  const plain = { floors: { Pod: 7n }, lines: [LINE], grants: [], marks: new Map(), largeHolds: [] };
  const allowances = new Map([[key, { amount: ONE / 2n, max: 100n * ONE }]]);
  const added = [
    [
      { grants: [{ owner: 'a', id: 'g', kinds: ['Pod', 'Namespace'], allowances }] },
      '+grant a g Pod,Namespace t,pzdMszIBzU41XQcb,0.5,100',
    ],
    [{ marks: new Map([[key, 'm']]) }, '+mark t,pzdMszIBzU41XQcb m'],
    [{ largeHolds: ['tallygate-hold-1'] }, '+hold tallygate-hold-1'],
  ];
  expect(specOf(plain)).toEqual({ format: 1, floors: { Pod: '7' }, holds: LINE });
  for (const [more, line] of added) {
    const spec = specOf({ ...plain, ...more });
    expect(spec).toEqual({ format: 2, floors: { Pod: '7' }, holds: `${LINE}\n${line}` });
    expect(storedIn({ spec })).toEqual({ ...plain, ...more });
  }
});
