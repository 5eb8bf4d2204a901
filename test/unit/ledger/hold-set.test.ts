import { expect, test } from '@jest/globals';
import { DEFAULT_CAPS, HoldSet } from '../../../src/ledger/hold-set.js';
import { makeHold } from '../../../src/ledger/hold.js';
import { times } from '../../support/admissions.js';

test('a namespace that holds little has room after many others have taken all that they can', () => {
  const holds = new HoldSet();
  let serial = 0;
  const holdIn = (namespace: string, claims: number) => {
    const write = { kind: 'Pod', namespace, name: `n${serial++}`, uid: 'u', after: 0n, namespaceVersion: 0n };
    return makeHold(
      write.name,
      write,
      times(claims, (slot) => ({ counter: 'c', slot: `${slot}`, value: '1' })),
    );
  };
  const fill = (namespace: string, claims: number) => {
    const before = holds.holds.size;
    for (
      let hold = holdIn(namespace, claims);
      holds.hasRoomFor(hold, DEFAULT_CAPS);
      hold = holdIn(namespace, claims)
    )
      holds.add(hold);
    return holds.holds.size - before;
  };
  for (const claims of [900, 100, 4])
    for (let index = 0; index < 30; index++) fill(`greedy-${index}`, claims);
  expect(fill('modest', 4)).toBeGreaterThanOrEqual(10);
  const bytes = [...holds.holds.values()].reduce((sum, { line }) => sum + line.length, 0);
  expect(bytes).toBeLessThanOrEqual(2 ** 20);
});
