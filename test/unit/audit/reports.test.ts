import { describe, expect, test } from '@jest/globals';
import { bytesPerReport, reportBody } from '../../../src/audit/report-body.js';
import { ReportEntries, seriesOfReport } from '../../../src/audit/report-entries.js';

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
