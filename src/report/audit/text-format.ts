import type { AuditRun } from '../../audit/audit-run.js';
import { reasonsOf, type Coverage, type Result, type RuleNote } from '../../audit/results.js';
import type { Counts, PolicySummary, RuleSummary, Summary } from '../../audit/summary.js';
import { ruleId } from '../../policy/rule-ref.js';
import { exhaust } from '../../util/iterables.js';
import { counted, numeral, printable, truncate } from '../../util/text.js';
import { bar, terminalOf, widest, type Terminal } from '../terminal.js';
import { CLUSTER_SCOPE, subjectOf } from '../subject.js';
import type { Threshold } from '../threshold.js';
import { matchLines } from './match-lines.js';
import { workloadLines } from './workload-lines.js';

const EXAMPLES = 3;
const NAMESPACES = 5;
const NAMED_RULES = 5;
const BAR_WIDTH = 24;
const LONGEST_NAMESPACE = 40;
const LONGEST_EXAMPLE = 300;

const BY_WORKLOAD = [
  'A workload, its ReplicaSets or Jobs, and its pods are counted separately.',
  'To count them once, and see which workloads would lose their pods under Deny, add --group-by workload.',
];

const describeCounts = ({ violations, errors }: Counts): string =>
  counted(violations, 'violation') + (errors > 0 ? `, ${counted(errors, 'error')}` : '');

function* ruleLines(summary: RuleSummary, { paint }: Terminal): Generator<string> {
  const { rule, violations, errors, violationSample, errorSample } = summary;
  if (violations + errors === 0) return;
  const example = (result: Result): string => {
    const text = `${result.group === undefined ? `${subjectOf(result.resource)}: ` : ''}${result.message}`;
    return `    ${result.isError ? paint('red', 'error: ') : ''}${printable(truncate(text, LONGEST_EXAMPLE))}`;
  };
  const action = paint(rule.action === 'Deny' ? 'red' : 'yellow', rule.action);
  yield `  ${printable(rule.name)} (${action}${rule.severity ? `, ${rule.severity}` : ''}): ${describeCounts(summary)}`;
  const shown = [...violationSample.slice(0, EXAMPLES), ...errorSample.slice(0, EXAMPLES)];
  yield* shown.map(example);
  const hidden = violations + errors - shown.length;
  if (hidden > 0) yield paint('dim', `    and ${numeral(hidden)} more`);
}

function* namespaceLines({ namespaces }: PolicySummary, { paint }: Terminal): Generator<string> {
  const all = [...namespaces].sort(([left, few], [right, many]) => many - few || (left < right ? -1 : 1));
  const top = all
    .slice(0, NAMESPACES)
    .map(([name, count]) => ({ name: truncate(printable(name || CLUSTER_SCOPE), LONGEST_NAMESPACE), count }));
  const most = top[0]?.count;
  if (most === undefined) return;
  const width = widest(top.map(({ name }) => name));
  yield '  by namespace:';
  for (const { name, count } of top) {
    const amount = numeral(count).padStart(numeral(most).length);
    yield `    ${name.padEnd(width)}  ${amount}  ${paint('dim', bar(count / most, BAR_WIDTH))}`;
  }
  const rest = all.slice(NAMESPACES);
  const inRest = rest.reduce((sum, [, count]) => sum + count, 0);
  if (rest.length > 0) yield paint('dim', `    and ${numeral(inRest)} in ${counted(rest.length, 'other')}`);
}

/** A line for each reason, with the rules that it is the reason for. */
export function describeNotes(notes: readonly RuleNote[]): string[] {
  return reasonsOf(notes).map((reason) => {
    const ids = [...new Set(notes.filter((note) => note.reason === reason).map(ruleId))];
    const more = ids.length > NAMED_RULES ? ` and ${numeral(ids.length - NAMED_RULES)} more` : '';
    return printable(`${ids.slice(0, NAMED_RULES).join(', ')}${more}: ${reason}`);
  });
}

/** Those with no finding, of which some rule judged an object and nothing was missed. */
function cleanPolicies(
  { policies }: Summary,
  { gaps, skipped }: Coverage,
  idle: readonly RuleNote[],
): string[] {
  const passedOver = new Set([...skipped, ...idle].map(ruleId));
  const isClean = ([name, { violations, errors, rules }]: [string, PolicySummary]): boolean =>
    violations + errors === 0 &&
    !gaps.some(({ policy }) => policy === name) &&
    [...rules.keys()].some((rule) => !passedOver.has(ruleId({ policy: name, rule })));
  return [...policies].filter(isClean).map(([name]) => printable(name));
}

function* summaryLines(
  { summary, coverage, matches, workloads }: AuditRun,
  threshold: Threshold,
  terminal: Terminal,
): Generator<string> {
  const { paint } = terminal;
  const broken = [...summary.policies].filter(([, { violations, errors }]) => violations + errors > 0);
  for (const [name, policy] of broken.sort(([, left], [, right]) => right.violations - left.violations)) {
    yield `${paint('bold', printable(name))}: ${describeCounts(policy)}`;
    for (const rule of policy.rules.values()) yield* ruleLines(rule, terminal);
    yield* namespaceLines(policy, terminal);
    yield '';
  }
  if (workloads) yield* [...workloadLines(workloads), ''];
  const counts = matches();
  yield* matchLines(counts, terminal);
  const idle = counts.flatMap(({ policy, rule, warning }) =>
    warning ? { policy, rule, reason: warning } : [],
  );
  const clean = cleanPolicies(summary, coverage, idle);
  if (clean.length > 0)
    yield `${paint('green', threshold.baseline ? 'nothing new:' : 'clean:')} ${clean.join(', ')}`;
  for (const line of describeNotes(idle)) yield `${paint('yellow', 'idle:')} ${line}`;
  for (const line of describeNotes(coverage.skipped)) yield `${paint('yellow', 'skipped:')} ${line}`;
  for (const line of describeNotes(coverage.gaps)) yield `${paint('red', 'incomplete:')} ${line}`;

  const scope = `${counted(coverage.objects, 'object')} and ${counted(summary.policies.size, 'policy', 'policies')}`;
  const caveat = coverage.gaps.length > 0 ? ' The audit is incomplete, so there may be more.' : '';
  const found = describeCounts(summary) + (threshold.baseline ? ' outside the baseline' : '');
  yield paint('bold', `Audited ${scope}: ${found}.${caveat}`);
  yield* threshold.comparisonLines;
  if (idle.length > 0)
    yield paint(
      'dim',
      'To see why a rule is idle, run "tallygate check --explain" on an object that it is meant for.',
    );
  const isAbridged = ({ violations, errors }: Counts): boolean => Math.max(violations, errors) > EXAMPLES;
  if (broken.some(([, { rules }]) => [...rules.values()].some(isAbridged)))
    yield paint('dim', 'To see them all, add -o html, csv or json.');
  if (!workloads && summary.isOfWorkloadParts) yield* BY_WORKLOAD.map((line) => paint('dim', line));
}

export async function* textFormat(run: AuditRun, threshold: Threshold): AsyncGenerator<string> {
  await exhaust(run.batches);
  yield `${[...summaryLines(run, threshold, terminalOf(process.stdout))].join('\n')}\n`;
}
