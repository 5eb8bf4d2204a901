import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { fullestGroups } from '../../../src/server/metrics/fullest-groups.js';
import { Rationed } from '../../../src/server/metrics/rationed.js';
import { Metrics } from '../../../src/webhook/metrics.js';
import { configMap } from '../../support/fixtures/objects.js';
import { gatePolicy, staticEngineOf } from '../../support/policies.js';
import { parseMetrics } from '../../support/replica.js';
import { steppedClock } from '../../support/stepped-clock.js';

describe('series', () => {
  const valuesOf = async (metrics: Metrics, metric: string, label: string) =>
    new Map(
      parseMetrics(await metrics.registry.metrics())
        .filter(({ name }) => name === metric)
        .map(({ labels, value }) => [labels[label], value]),
    );

  test('of policies that come and go are bounded, and a busy one keeps its count', async () => {
    const metrics = new Metrics(() => true);
    for (let serial = 0; serial < 6000; serial++)
      for (const policy of ['busy', `gone-${serial}`])
        metrics.ruleErrors.inc({ policy, rule: 'r', reason: 'evaluation' });
    const errors = await valuesOf(metrics, 'tallygate_rule_errors_total', 'policy');
    expect(errors.size).toBe(5000);
    expect(['busy', 'gone-0', 'gone-5999'].map((policy) => errors.get(policy))).toEqual([6000, undefined, 1]);
  });

  test('of kinds are bounded', async () => {
    const metrics = new Metrics(() => true);
    for (let serial = 0; serial < 600; serial++) {
      const request = { kind: { group: 'example.com', kind: `Kind${serial}` }, operation: 'CREATE' };
      metrics.recordAdmission('validate', request, 'allowed', undefined, 0.001);
    }
    expect((await valuesOf(metrics, 'tallygate_admission_duration_seconds_count', 'kind')).size).toBe(500);
  });

  test('of the ledger are there before its first error', async () => {
    expect(
      (await valuesOf(new Metrics(() => true), 'tallygate_ledger_writes_total', 'result')).get('error'),
    ).toBe(0);
  });
});

test('the fullest groups are found among many, with turns of the event loop in between', async () => {
  const policy = gatePolicy(
    'p',
    '{match: {kinds: [ConfigMap]}, rules: [{name: r, limit: {per: [namespace], max: 10}}]}',
  );
  const staticEngine = staticEngineOf([policy]);
  for (let serial = 0; serial < 3000; serial++)
    for (const name of serial % 1400 === 7 ? ['a', 'b'] : ['a'])
      staticEngine.store(configMap(`n${serial}`, name));

  const ranking = fullestGroups(staticEngine.policies.rules, staticEngine.inventory);
  expect(await Promise.race([ranking, nextTurn().then(() => 'a turn')])).toBe('a turn');
  const groups = await ranking;
  expect(groups).toHaveLength(20);
  expect(groups.filter(({ total }) => total === 2).map(({ labels }) => labels.group)).toEqual([
    'n7',
    'n1407',
    'n2807',
  ]);
});

describe('work that anyone can ask for', () => {
  test('gets a tenth of the time, however many ask', async () => {
    const clock = steppedClock();
    let runs = 0;
    const work = new Rationed(clock, () => {
      clock.step(100);
      runs++;
    });
    while (clock.monotonic() < 60_000) {
      for (let caller = 0; caller < 5; caller++) void work.run();
      await nextTurn();
      clock.step(50);
    }
    // Sixty in a minute, and ten from the time saved before it.
    expect(runs).toBeGreaterThan(60);
    expect(runs).toBeLessThanOrEqual(71);
  });

  test('never answers from before the question, and outlasts a failure', async () => {
    let runs = 0;
    const work = new Rationed(steppedClock(), async () => {
      const run = ++runs;
      await nextTurn();
      if (run === 1) throw new Error('once');
      return run;
    });
    const first = work.run();
    await Promise.resolve();
    const later = [work.run(), work.run()];
    await expect(first).rejects.toThrow('once');
    expect(await Promise.all(later)).toEqual([2, 2]);
  });
});
