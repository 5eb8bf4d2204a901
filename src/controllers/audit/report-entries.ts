import { OWNER } from '../../audit/report-kinds.js';
import { abridgedResult, type Result } from '../../audit/results.js';
import { groupKind, kindOf } from '../../k8s/kinds.js';
import { ruleId } from '../../policy/rule-ref.js';
import { listAt, objectAt, textAt, type JsonObject, type Value } from '../../util/json.js';

export type EntryOutcome = 'fail' | 'warn' | 'error';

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
// As JSON: some 20,000 usual entries.
const MAX_CHARACTERS_HELD = 8 * 2 ** 20;

const outcomeOf = ({ isError, action }: Result): EntryOutcome =>
  isError ? 'error' : action === 'Warn' ? 'warn' : 'fail';

function entryOf(result: Result): JsonObject {
  const { policy, rule, severity, action, message, field, group, resource, uid } = abridgedResult(result);
  return {
    source: OWNER,
    policy,
    rule,
    severity,
    result: outcomeOf(result),
    scored: true,
    message,
    resources: [{ ...resource, uid }],
    properties: { action, field, group },
  };
}

type SeriesName = Pick<Series, 'policy' | 'rule' | 'kind' | 'outcome'>;

const seriesKey = ({ policy, rule, kind, outcome }: SeriesName): string =>
  `${ruleId({ policy, rule })} ${kind} ${outcome}`;

/** For what a report has no room even to name. It has no entries, and counts in the summary. */
const unlisted = (outcome: string): SeriesName => ({ policy: '', rule: '', kind: '', outcome });

function seriesIn(set: SeriesSet, name: SeriesName): Series {
  const key = seriesKey(name);
  let series = set.get(key);
  if (!series) set.set(key, (series = { ...name, entries: [], total: 0 }));
  return series;
}

/** The series of a stored report. The last entry of one that was cut short says how many more there were. */
export function seriesOfReport(report: Value): SeriesSet {
  const set: SeriesSet = new Map();
  for (const stored of listAt(report, 'results')) {
    const text = (key: string): string => textAt(stored, key) ?? '';
    const kind = groupKind(kindOf(listAt(stored, 'resources')[0]));
    const series = seriesIn(set, {
      policy: text('policy'),
      rule: text('rule'),
      kind,
      outcome: text('result'),
    });
    const { omitted, ...properties } = objectAt(stored, 'properties');
    series.entries.push({ ...objectAt(stored), properties });
    series.total += 1 + (Number(omitted) || 0);
  }
  return set;
}

const charactersOf = (entry: JsonObject | undefined): number => (entry ? JSON.stringify(entry).length : 0);

/** How many entries a report holds, and the series that has the most. */
function surveyed(set: SeriesSet): { count: number; longest?: Series } {
  let count = 0;
  let longest: Series | undefined;
  for (const series of set.values()) {
    count += series.entries.length;
    if (series.entries.length >= (longest?.entries.length ?? 1)) longest = series;
  }
  return { count, longest };
}

/**
 * Gathers what reports will say, in bounded memory. Every namespace may hold as many entries as any other, however
 * many rules it breaks. The same results always leave the same entries.
 */
export class ReportEntries {
  /** Cluster-scoped objects are under `''`. */
  readonly byNamespace = new Map<string, SeriesSet>();
  private perReport = MAX_ENTRIES;
  private characters = 0;

  add(result: Result): void {
    const { policy, rule, resource } = result;
    const { namespace = '', apiVersion, kind } = resource;
    let set = this.byNamespace.get(namespace);
    if (!set) this.byNamespace.set(namespace, (set = new Map<string, Series>()));
    const name = { policy, rule, kind: groupKind(kindOf({ apiVersion, kind })), outcome: outcomeOf(result) };
    const known = set.get(seriesKey(name));
    const { count, longest } = surveyed(set);
    if (count >= this.perReport) {
      if (!longest || longest.entries.length <= (known?.entries.length ?? 0) + 1) {
        (known ?? seriesIn(set, unlisted(name.outcome))).total++;
        return;
      }
      this.shorten(set, longest);
    }

    const series = seriesIn(set, name);
    const entry = entryOf(result);
    series.total++;
    series.entries.push(entry);
    this.characters += charactersOf(entry);
    while (this.characters > MAX_CHARACTERS_HELD) this.halve();
  }

  private halve(): void {
    this.perReport >>= 1;
    for (const set of this.byNamespace.values()) {
      for (let state = surveyed(set); state.longest && state.count > this.perReport; state = surveyed(set))
        this.shorten(set, state.longest);
    }
  }

  private shorten(set: SeriesSet, series: Series): void {
    this.characters -= charactersOf(series.entries.pop());
    if (series.entries.length > 0) return;
    set.delete(seriesKey(series));
    seriesIn(set, unlisted(series.outcome)).total += series.total;
  }
}
