import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { reclaimerOf } from '../../../src/replica/feeds/reclaimer.js';
import { silentLogger } from '../../../src/util/logger.js';
import { steppedClock } from '../../support/stepped-clock.js';

/** The seconds at which the first lists start, if each takes so many. */
async function startsOf(lists: number, secondsEach: number, fails = false) {
  const clock = steppedClock();
  const starts: number[] = [];
  const queue = reclaimerOf({ clock, logger: silentLogger }, async () => {
    starts.push(clock.monotonic() / 1000);
    clock.step(secondsEach * 1000);
    if (fails) throw new Error('the list timed out');
  });
  queue.trigger();
  while (starts.length < lists) {
    await nextTurn();
    if (clock.pendingTimers() > 0) clock.step(1000);
  }
  queue.stop();
  return starts;
}

test('slow lists in the middle of a clean-up do not put off the one that ends it', async () => {
  expect(await startsOf(4, 5)).toEqual([0, 7, 14, 21]);
});

test('lists without end come to a twentieth of the time', async () => {
  const starts = await startsOf(30, 5);
  expect(starts[29] - starts[19]).toBe(10 * 5 * 20);
});

test('so do lists that fail', async () => {
  const starts = await startsOf(30, 5, true);
  expect(starts[29] - starts[19]).toBe(10 * 5 * 20);
});
