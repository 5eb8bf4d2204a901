import type { AuditSource } from '../audit/audit-source.js';
import { measureUsage, type GroupFullness, type LimitUsage } from '../audit/usage.js';
import { quantityToNumber } from '../k8s/quantity.js';
import { systemClock } from '../util/clock.js';
import { counted, printable, truncate } from '../util/text.js';
import { indentedJson } from './print.js';
import { ProgressBar } from './progress-bar.js';
import { terminalOf, gauge, widest, type Terminal, type Style } from './terminal.js';

const DEFAULT_TOP = 20;
const NEARLY_FULL = 0.8;
const BAR_WIDTH = { least: 8, most: 30 };
// The margins, the percentage and the word after it.
const FIXED_COLUMNS = 20;

const firstOf = ({ groups }: LimitUsage, top: number) => (top === 0 ? groups : groups.slice(0, top));

function fullnessLabel({ total, max, fraction }: GroupFullness): [Style, string] {
  if (max === undefined || fraction === undefined) return ['yellow', 'max unknown'];
  const percent = max === 0n ? '' : `${String((100n * total) / max)}%`;
  if (total >= max) return ['red', `${percent.padStart(4)} ${total > max ? 'over' : 'full'}`];
  return [fraction >= NEARLY_FULL ? 'yellow' : 'green', percent.padStart(4)];
}

function* limitLines(limit: LimitUsage, top: number, { columns, paint }: Terminal): Generator<string> {
  const { rule, groups, incomplete } = limit;
  yield `${paint('bold', printable(rule.id))} (${rule.action})`;
  if (incomplete) yield `  ${paint('red', 'incomplete:')} ${printable(incomplete)}`;
  else if (groups.length === 0) yield paint('dim', '  nothing counts towards it');

  const rows = firstOf(limit, top).map((group) => ({
    group,
    name: truncate(printable(group.group), Math.max(12, columns >> 1)),
    total: group.format(group.total),
    max: group.max === undefined ? '?' : group.format(group.max),
  }));
  const widthOf = (column: 'name' | 'total' | 'max'): number => widest(rows.map((row) => row[column]));
  const names = widthOf('name');
  const totals = widthOf('total');
  const maxima = widthOf('max');
  const room = columns - names - totals - maxima - FIXED_COLUMNS;
  const width = Math.max(BAR_WIDTH.least, Math.min(BAR_WIDTH.most, room));
  for (const { group, name, total, max } of rows) {
    const [style, remark] = fullnessLabel(group);
    const drawn = gauge(group.fraction ?? 0, width, (text) => paint(style, text));
    yield `  ${name.padEnd(names)} ${drawn} ${total.padStart(totals)} / ${max.padEnd(maxima)} ${paint(style, remark)}`;
  }
  if (groups.length > rows.length)
    yield paint('dim', `  and ${counted(groups.length - rows.length, 'more group')}; --top 0 shows all`);
}

function asText(limits: readonly LimitUsage[], top = DEFAULT_TOP): string {
  const terminal = terminalOf(process.stdout);
  const blocks = limits.map((limit) => [...limitLines(limit, top, terminal)].join('\n'));
  return blocks.join('\n\n') || 'No policy has a limit rule.';
}

function asJson(limits: readonly LimitUsage[], top = 0): string {
  const entries = limits.map((limit) => ({
    policy: limit.rule.policy,
    rule: limit.rule.name,
    action: limit.rule.action,
    incomplete: limit.incomplete,
    groups: firstOf(limit, top).map(({ group, total, max }) => ({
      group,
      total: quantityToNumber(total),
      max: max === undefined ? null : quantityToNumber(max),
    })),
  }));
  return indentedJson({ limits: entries });
}

/** Prints the `top` groups of each limit, or with 0 all, and returns what was measured. */
export async function printUsage(
  source: AuditSource,
  format: 'text' | 'json',
  top?: number,
): Promise<LimitUsage[]> {
  const { policies, rules, serverDefaults } = source;
  const progress = new ProgressBar(process.stderr);
  const settings = { policies, rules, serverDefaults, clock: systemClock, onProgress: progress.show };
  const limits = await measureUsage(settings, (auditor) => source.scan(auditor)).finally(() =>
    progress.clear(),
  );
  console.log((format === 'json' ? asJson : asText)(limits, top));
  return limits;
}
