import { listAt, objectAt, textAt, type JsonObject, type Value } from '../model/json.js';
import { groupKind, kindOf } from '../model/kinds.js';
import { truncate } from '../model/text.js';
import { OWNER } from './report-formats.js';
import type { Result } from './results.js';

export type Outcome = 'fail' | 'warn' | 'error';

/** A report's entries for one rule, kind and outcome. Each series is sampled, so no rule crowds out another. */
export interface Series {
  readonly policy: string;
  readonly rule: string;
  readonly kind: string;
  readonly outcome: string;
  readonly entries: JsonObject[];
  total: number;
}

/** One report's series, by `seriesKey`. */
export type SeriesSet = Map<string, Series>;

export const MAX_ENTRIES = 100;
const MAX_ENTRIES_HELD = 20_000;
const LONGEST_TEXT = 512;

const outcomeOf = ({ isError, action }: Result): Outcome =>
  isError ? 'error' : action === 'Warn' ? 'warn' : 'fail';

/** A lone surrogate would come back from the API server changed, and the report would never look the same. */
export const storable = (text: string): string => truncate(text, LONGEST_TEXT).replace(/\p{Cs}/gu, '\uFFFD');

function entryOf(result: Result): JsonObject {
  const { policy, rule, severity, action, field, group, resource, uid } = result;
  return {
    source: OWNER,
    policy,
    rule,
    severity,
    result: outcomeOf(result),
    scored: true,
    message: storable(result.message),
    resources: [{ ...resource, uid }],
    properties: { action, field: field && storable(field), group: group && storable(group) },
  };
}

function seriesIn(set: SeriesSet, policy: string, rule: string, resource: Value, outcome: string): Series {
  const kind = groupKind(kindOf(resource));
  const key = `${policy}/${rule} ${kind} ${outcome}`;
  let series = set.get(key);
  if (!series) set.set(key, (series = { policy, rule, kind, outcome, entries: [], total: 0 }));
  return series;
}

/** The series of a stored report. The last entry of one that was cut short says how many more there were. */
export function seriesOfReport(report: Value): SeriesSet {
  const set: SeriesSet = new Map();
  for (const stored of listAt(report, 'results')) {
    const text = (key: string): string => textAt(stored, key) ?? '';
    const series = seriesIn(
      set,
      text('policy'),
      text('rule'),
      listAt(stored, 'resources')[0],
      text('result'),
    );
    const { omitted, ...properties } = objectAt(stored, 'properties');
    series.entries.push({ ...objectAt(stored), properties });
    series.total += 1 + (Number(omitted) || 0);
  }
  return set;
}

/** Gathers what reports will say, in bounded memory. The same results always leave the same entries. */
export class ReportEntries {
  /** Cluster-scoped objects are under `''`. */
  readonly byNamespace = new Map<string, SeriesSet>();
  private readonly all: Series[] = [];
  private perSeries = MAX_ENTRIES;
  private held = 0;

  add(result: Result): void {
    const { namespace = '', apiVersion, kind } = result.resource;
    let set = this.byNamespace.get(namespace);
    if (!set) this.byNamespace.set(namespace, (set = new Map<string, Series>()));
    const series = seriesIn(set, result.policy, result.rule, { apiVersion, kind }, outcomeOf(result));
    if (series.total++ === 0) this.all.push(series);
    if (series.entries.length >= this.perSeries) return;
    series.entries.push(entryOf(result));
    this.held++;
    while (this.held > MAX_ENTRIES_HELD && this.perSeries > 1) {
      this.perSeries >>= 1;
      for (const { entries } of this.all) this.held -= entries.splice(this.perSeries).length;
    }
  }
}
