import { expect, test } from '@jest/globals';
import { ApiError } from '../../../src/kube/client/api-error.js';
import { backoffMs } from '../../../src/util/backoff.js';
import { WatchHealth } from '../../../src/kube/watch/watch-health.js';
import { steppedClock } from '../../support/stepped-clock.js';

const GRACE = 10_000;
const TRUST = 15_000;

function synced() {
  const clock = steppedClock();
  const changes = [];
  const health = new WatchHealth(clock, GRACE, () => changes.push(health.read().stale));
  health.listed(TRUST);
  changes.length = 0;
  return { clock, health, changes };
}

test('a silent watch turns stale when it is overdue, counting from when it was last heard', () => {
  const { clock, health, changes } = synced();
  clock.step(TRUST - 1);
  expect(health.read()).toEqual({ synced: true, stale: false, stalenessSeconds: 0 });
  clock.step(1);
  expect(health.read()).toEqual({ synced: true, stale: true, stalenessSeconds: 15 });
  expect(changes).toEqual([true]);
});

test('a blip is measured but never stale', () => {
  const { clock, health, changes } = synced();
  clock.step(1000);
  health.break(undefined);
  clock.step(2000);
  expect(health.read()).toMatchObject({ stale: false, stalenessSeconds: 2 });
  health.prove(TRUST);
  clock.step(GRACE);
  expect(changes).toEqual([]);
});

test('repeated failures neither renew the grace nor repeat the report', () => {
  const { clock, health, changes } = synced();
  for (let second = 0; second < 12; second++) {
    health.break(new ApiError('forbidden', 403, 'Forbidden'));
    clock.step(1000);
  }
  expect(health.read()).toMatchObject({ stale: true, stalenessSeconds: 12, error: { status: 403 } });
  expect(changes).toEqual([false, true]);
});

test('a relist that makes progress renews the grace, but not for ever, and does not end staleness', () => {
  const { clock, health } = synced();
  health.break(undefined);
  for (let second = 0; second < 60; second++) {
    expect(health.read().stale).toBe(false);
    health.listProgressed();
    clock.step(1000);
  }
  health.listProgressed();
  health.listed(TRUST);
  expect(health.read().stale).toBe(true);
  health.prove(TRUST);
  expect(health.read().stale).toBe(false);
});

test('back-off is jittered, capped, and gives way to Retry-After', () => {
  const waits = Array.from({ length: 50 }, () => backoffMs(5000));
  expect(new Set(waits).size).toBeGreaterThan(1);
  expect(waits.filter((wait) => wait < 1500 || wait > 3000)).toEqual([]);
  expect(backoffMs(0, new ApiError('slow down', 429, 'TooManyRequests', 7))).toBe(7000);
});
