import { withSource } from '../../audit/audit-source.js';
import { measureUsage, type GroupStanding, type LimitUsage } from '../../audit/usage.js';
import { quantityToNumber } from '../../k8s/quantity.js';
import { bar, canvasOf, widest, type Canvas, type Style } from '../../report/audit/drawing.js';
import { ProgressBar } from '../../report/audit/progress-bar.js';
import { systemClock } from '../../util/clock.js';
import { counted, printable, truncate } from '../../util/text.js';
import { EXIT } from '../exit-status.js';
import type { SourceOptions } from '../source-options.js';

export interface UsageOptions extends SourceOptions {
  readonly output: 'text' | 'json';
  readonly top?: number;
}

const DEFAULT_TOP = 20;
const NEARLY_FULL = 0.8;
const BAR_WIDTH = { least: 8, most: 30 };
// The margins, the percentage and the word after it.
const FIXED_COLUMNS = 20;

const firstOf = ({ groups }: LimitUsage, top: number) => (top === 0 ? groups : groups.slice(0, top));

function remarkOn({ total, max, fraction }: GroupStanding): [Style, string] {
  if (max === undefined || fraction === undefined) return ['yellow', 'max unknown'];
  const percent = max === 0n ? '' : `${String((100n * total) / max)}%`;
  if (total >= max) return ['red', `${percent.padStart(4)} ${total > max ? 'over' : 'full'}`];
  return [fraction >= NEARLY_FULL ? 'yellow' : 'green', percent.padStart(4)];
}

function* limitLines(limit: LimitUsage, top: number, { columns, paint }: Canvas): Generator<string> {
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
    const [style, remark] = remarkOn(group);
    const drawn = `▕${paint(style, bar(group.fraction ?? 0, width).padEnd(width))}▏`;
    yield `  ${name.padEnd(names)} ${drawn} ${total.padStart(totals)} / ${max.padEnd(maxima)} ${paint(style, remark)}`;
  }
  if (groups.length > rows.length)
    yield paint('dim', `  and ${counted(groups.length - rows.length, 'more group')}; --top 0 shows all`);
}

function asText(limits: readonly LimitUsage[], top = DEFAULT_TOP): string {
  const canvas = canvasOf(process.stdout);
  const blocks = limits.map((limit) => [...limitLines(limit, top, canvas)].join('\n'));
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
  return JSON.stringify({ limits: entries }, undefined, 2);
}

export const runUsage = ({ output, top, ...options }: UsageOptions): Promise<number> =>
  withSource(options, async (source) => {
    const { policies, rules } = source;
    const progress = new ProgressBar(process.stderr);
    const settings = { policies, rules, clock: systemClock, onProgress: progress.show };
    const limits = await measureUsage(settings, (auditor) => source.scan(auditor)).finally(() =>
      progress.clear(),
    );
    console.log((output === 'json' ? asJson : asText)(limits, top));
    return limits.some(({ incomplete }) => incomplete) ? EXIT.badInput : EXIT.fine;
  });
