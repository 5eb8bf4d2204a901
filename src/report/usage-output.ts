import type { AuditSource } from '../audit/audit-source.js';
import { measureUsage, type GroupFullness, type LimitUsage } from '../audit/usage.js';
import { quantityToNumber } from '../k8s/quantity.js';
import { counted, printable, truncate } from '../util/text.js';
import type { Notice, ReportedFinding } from './findings.js';
import { indentedJson } from './print.js';
import { ProgressBar } from './progress-bar.js';
import { printFindings, type OutputFormat } from './shared-formats.js';
import { terminalOf, gauge, widest, type Terminal, type Style } from './terminal.js';
import type { Threshold } from './threshold.js';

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

function asText(limits: readonly LimitUsage[], namespace?: string, top = DEFAULT_TOP): string {
  const terminal = terminalOf(process.stdout);
  const blocks = limits.map((limit) => [...limitLines(limit, top, terminal)].join('\n'));
  return blocks.join('\n\n') || `No policy has a limit rule${namespace ? ' that a namespace is shown' : ''}.`;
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

const groupsOver = ({
  rule: { policy, name: rule, action, severity },
  groups,
}: LimitUsage): ReportedFinding[] =>
  groups.flatMap((usage) => {
    const { group, total, max } = usage;
    if (max === undefined || total <= max) return [];
    const message = `${group} has ${usage.format(total)}, and the maximum is ${usage.format(max)}`;
    return [{ policy, rule, action, severity, group, message }];
  });

const gapsOf = ({ rule, incomplete }: LimitUsage): Notice[] =>
  incomplete ? [{ level: 'error', message: `${rule.id}: ${incomplete}`, fails: true }] : [];

interface UsageOutput {
  readonly format: OutputFormat;
  /** How many groups of each limit text and JSON show; 0 for all. */
  readonly top?: number;
  readonly threshold: Threshold;
}

/** Prints each limit's groups or, in the shared formats, those that are over. Returns whether all could be measured. */
export async function printUsage(
  source: AuditSource,
  { format, top, threshold }: UsageOutput,
): Promise<boolean> {
  const progress = new ProgressBar(process.stderr);
  const limits = await measureUsage({ ...source, onProgress: progress.show }, (auditor) =>
    source.scan(auditor),
  ).finally(() => progress.clear());
  const findings = limits.flatMap(groupsOver).map((finding) => threshold.judge(finding));
  const gaps = limits.flatMap(gapsOf);
  if (format === 'text') console.log(asText(limits, source.namespace, top));
  else if (format === 'json') console.log(asJson(limits, top));
  else {
    for (const { message } of gaps) console.error(printable(`incomplete: ${message}`));
    const notices = (): Notice[] => [...gaps, ...threshold.notices];
    await printFindings(
      { command: 'usage', findings, fails: threshold.fails, notices, policies: source.policies },
      format,
    );
  }
  return gaps.length === 0;
}
