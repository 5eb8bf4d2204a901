import { inTurns } from '../../audit/summary.js';
import { objectAt, type JsonObject } from '../../util/json.js';
import { MAX_ENTRIES, type EntryOutcome, type Series, type SeriesSet } from './report-entries.js';

const MAX_REPORT_BYTES = 64 * 1024;
// Under 1% of etcd's default quota of 2 GiB.
const MAX_TOTAL_BYTES = 16 * 1024 * 1024;
// Room for the `omitted` property, and a comma.
const ENTRY_OVERHEAD_BYTES = 24;

/** The bytes of entries that each report may have. It moves by halves, so that a new namespace rewrites no others. */
export function bytesPerReport(reports: number): number {
  let bytes = MAX_REPORT_BYTES;
  while (bytes * reports > MAX_TOTAL_BYTES) bytes /= 2;
  return bytes;
}

function howManyFit(all: readonly Series[], bytes: number): Map<Series, number> {
  const counts = new Map<Series, number>();
  let entriesLeft = MAX_ENTRIES;
  let bytesLeft = bytes;
  const candidates = all.map((series) => series.entries.map((entry) => ({ series, entry })));
  for (const { series, entry } of inTurns(candidates)) {
    bytesLeft -= Buffer.byteLength(JSON.stringify(entry)) + ENTRY_OVERHEAD_BYTES;
    if (bytesLeft < 0 || entriesLeft-- === 0) break;
    counts.set(series, (counts.get(series) ?? 0) + 1);
  }
  return counts;
}

function listed({ entries, total }: Series, count: number): JsonObject[] {
  const omitted = total > count ? String(total - count) : undefined;
  return entries
    .slice(0, count)
    .map((entry, at) =>
      at === count - 1 ? { ...entry, properties: { ...objectAt(entry, 'properties'), omitted } } : entry,
    );
}

/** A report's `summary`, which counts everything, and as many `results` as fit. It holds no time. */
export function reportBody(set: SeriesSet, bytes: number): { summary: JsonObject; results: JsonObject[] } {
  const all = [...set].sort(([left], [right]) => (left < right ? -1 : 1)).map(([, series]) => series);
  const counts = howManyFit(all, bytes);
  const totalOf = (wanted: EntryOutcome): number =>
    all.reduce((sum, { outcome, total }) => sum + (outcome === wanted ? total : 0), 0);
  return {
    summary: { pass: 0, skip: 0, fail: totalOf('fail'), warn: totalOf('warn'), error: totalOf('error') },
    results: all.flatMap((series) => listed(series, counts.get(series) ?? 0)),
  };
}
