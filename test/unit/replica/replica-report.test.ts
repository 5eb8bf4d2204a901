import { expect, test } from '@jest/globals';
import {
  abridged,
  completed,
  parseReport,
  progressOf,
} from '../../../src/replica/membership/replica-report.js';
import { fingerprint } from '../../../src/util/json.js';
import { Random } from '../../support/random.js';

function rolloutsOf(count: number, notReadyShare: number) {
  const random = new Random(count);
  return Array.from({ length: count }, (_, index) => ({
    id: fingerprint(index, 13),
    active: random.chance(0.9) ? { generation: 1 + random.below(1000) } : undefined,
    notReady: random.chance(notReadyShare)
      ? {
          reason: random.pick(['UnknownKind', 'Stale']),
          message: `${index} ${'é"'.repeat(random.below(99))}`,
        }
      : undefined,
  }));
}

const textOf = (rollouts) =>
  JSON.stringify({ role: 'all', serving: true, ...abridged(progressOf(rollouts)) });
const isEnforcedBy = ({ generations, obstacles }, { id, active }) =>
  active !== undefined && generations[id] === active.generation && !obstacles[id];

test.each([
  [100, 0.5],
  [3000, 1],
  [20_000, 0],
  [20_000, 0.3],
])('a report of %d policies, %d of them held up, is bounded and tells a peer everything', (count, share) => {
  const rollouts = rolloutsOf(count, share);
  const text = textOf(rollouts);
  expect(Buffer.byteLength(text)).toBeLessThan(136 * 1024);
  const own = progressOf(rollouts);
  const { generations, obstacles } = completed(parseReport(text), own);
  expect({ generations, obstacles }).toEqual(own);
});

test('a reader that knows no digests never takes a policy that is held up as enforced, and sees the others', () => {
  const rollouts = rolloutsOf(6000, 0.5);
  const report = JSON.parse(textOf(rollouts));
  expect(rollouts.filter((rollout) => isEnforcedBy(report, rollout))).toEqual(
    rollouts.filter(({ active, notReady }) => active && !notReady),
  );
});

test.each([
  ['an older generation', { active: { generation: 0.5 } }],
  ['no generation', { active: undefined }],
  ['a reason not to be ready', { notReady: { reason: 'UnknownKind', message: 'x' } }],
])('a replica with %s, where its report has no room, is not taken to agree', (_, difference) => {
  const rollouts = rolloutsOf(12_000, 0.1);
  const last = rollouts.findLast(({ active, notReady }) => active && !notReady);
  const theirs = rollouts.map((rollout) => (rollout === last ? { ...last, ...difference } : rollout));
  const report = completed(parseReport(textOf(theirs)), progressOf(rollouts));
  const doubted = rollouts.filter((one) => one.active && !one.notReady && !isEnforcedBy(report, one));
  expect(doubted).toContain(last);
  expect(doubted.length).toBeLessThan(rollouts.length / 200);
});
