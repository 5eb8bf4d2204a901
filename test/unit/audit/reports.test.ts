import { describe, expect, test } from '@jest/globals';
import { bytesPerReport, reportBody } from '../../../src/controllers/audit/report-body.js';
import { ReportEntries, seriesOfReport } from '../../../src/controllers/audit/report-entries.js';

const result = (namespace, index, more = {}) => ({
  isError: false,
  policy: 'p',
  rule: 'common',
  action: 'Deny',
  message: 'wrong',
  resource: { apiVersion: 'v1', kind: 'Pod', namespace, name: `pod-${index}` },
  ...more,
});

function gathered(count, make) {
  const entries = new ReportEntries();
  for (let index = 0; index < count; index++) entries.add(make(index));
  return entries;
}

const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));

describe('a report', () => {
  const entries = gathered(5000, (index) => result('a', index));
  entries.add(result('a', 0, { rule: 'rare', action: 'Warn' }));
  entries.add(result('a', 0, { rule: 'rare', isError: true }));
  const body = reportBody(entries.byNamespace.get('a'), bytesPerReport(1));

  test('is capped, with true totals and a place for every rule', () => {
    expect(body.summary).toEqual({ pass: 0, skip: 0, fail: 5000, warn: 1, error: 1 });
    expect(body.results).toHaveLength(100);
    expect(body.results.slice(-3)).toMatchObject([
      { rule: 'common', properties: { omitted: '4902' } },
      { rule: 'rare', result: 'error' },
      { rule: 'rare', result: 'warn' },
    ]);
  });

  test('can be rebuilt from itself, totals included', () => {
    const stored = JSON.parse(JSON.stringify(body));
    expect(reportBody(seriesOfReport(stored), bytesPerReport(1))).toEqual(stored);
  });

  test('stays small however long its messages are, and holds only what can be stored', () => {
    const long = gathered(200, (index) => result('a', index, { message: `\ud800${'語'.repeat(100_000)}` }));
    const { results, summary } = reportBody(long.byNamespace.get('a'), bytesPerReport(1));
    expect(bytesOf(results)).toBeLessThanOrEqual(64 * 1024);
    expect(results[0].message).toBe(`\ufffd${'語'.repeat(510)}…`);
    expect(summary.fail).toBe(200);
  });

  test('has room for an object with a name of any length', () => {
    const resource = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      namespace: 'a',
      name: 'x'.repeat(100_000),
    };
    const { byNamespace } = gathered(3, (index) => result('a', index, index === 0 && { resource }));
    const { results } = reportBody(byNamespace.get('a'), bytesPerReport(1));
    expect(results.map(({ resources }) => resources[0].name.length)).toEqual([5, 5, 512]);
  });
});

const heldIn = (set) => [...set.values()].flatMap((series) => series.entries).length;

test("a namespace that breaks every rule takes nothing from another's report", () => {
  const entries = gathered(60_000, (index) => result('careless', index, { rule: `r${index % 300}` }));
  for (let index = 0; index < 100; index++) entries.add(result('a', index));
  const [careless, other] = [...entries.byNamespace.values()];
  expect([heldIn(careless), heldIn(other), careless.size]).toEqual([100, 100, 101]);
  expect(reportBody(careless, bytesPerReport(2)).summary.fail).toBe(60_000);
});

test('what is held does not grow with namespaces times rules, and the totals stay true', () => {
  const { byNamespace } = gathered(2000 * 50, (index) =>
    result(`n${index % 2000}`, index, { rule: `r${Math.floor(index / 2000)}` }),
  );
  const sets = [...byNamespace.values()];
  expect(bytesOf(sets.map((set) => [...set.values()].map(({ entries }) => entries)))).toBeLessThan(
    9 * 2 ** 20,
  );
  expect(new Set(sets.map((set) => reportBody(set, bytesPerReport(2000)).summary.fail))).toEqual(
    new Set([50]),
  );
});

test('thousands of namespaces share one budget, in memory and in etcd', () => {
  const namespaces = 3000;
  const message = 'x'.repeat(500);
  const { byNamespace } = gathered(namespaces * 40, (index) =>
    result(`n${index % namespaces}`, index, { message, rule: `r${Math.floor(index / namespaces) % 2}` }),
  );
  const sets = [...byNamespace.values()];
  expect(
    sets.flatMap((set) => [...set.values()].flatMap((series) => series.entries)).length,
  ).toBeLessThanOrEqual(20_000);
  const bodies = sets.map((set) => reportBody(set, bytesPerReport(namespaces)));
  expect(bytesOf(bodies.map(({ results }) => results))).toBeLessThanOrEqual(16 * 1024 * 1024);
  expect(bodies.every(({ summary, results }) => summary.fail === 40 && results.length >= 2)).toBe(true);
});
