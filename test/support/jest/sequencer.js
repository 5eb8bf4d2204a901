import { statSync } from 'node:fs';
import { relative, sep } from 'node:path';
import Sequencer from '@jest/test-sequencer';

/** Under test/, the longest first. Most of these wait out a Lease, a hold or a certificate in real time. */
const SLOW_FIRST = [
  'cluster/install/distribution.test.ts',
  'cluster/policies/lifecycle.test.ts',
  'cluster/generate/',
  'cluster/replicas/',
  'unit/ledger/simulation.test.ts',
  'cluster/convert/',
  'cluster/policies/isolation.test.ts',
  'cluster/install/',
  'cluster/webhook/',
  'cluster/',
  'cli/serve',
  'cli/',
  'unit/kube/faults.test.ts',
  'unit/inventory/',
  'unit/engine/fuzz.test.ts',
  'unit/',
];

function rankOf({ path, context }) {
  const name = relative(context.config.rootDir, path).replaceAll(sep, '/');
  return SLOW_FIRST.findIndex((start) => name.startsWith(`test/${start}`));
}

/**
 * A long file that starts last leaves the other workers idle. Jest orders files by how long they took last time,
 * which a fresh clone does not know.
 */
export default class extends Sequencer {
  sort(tests) {
    const sizeOf = ({ path }) => statSync(path).size;
    return tests.toSorted((a, b) => rankOf(a) - rankOf(b) || sizeOf(b) - sizeOf(a));
  }
}
