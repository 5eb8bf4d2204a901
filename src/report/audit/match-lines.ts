import type { RuleMatches } from '../../audit/matches.js';
import { ruleId } from '../../policy/rule-ref.js';
import { numeral, printable } from '../../util/text.js';
import { widest, type Terminal } from '../terminal.js';

const HEADINGS = ['RULE', 'MATCHED', 'EXCEPTED', 'IN NO GROUP'];

/** The rule, and its three counts. */
export const cellsOf = ({ matched, excepted, inNoGroup, ...rule }: RuleMatches): string[] => [
  printable(ruleId(rule)),
  ...[matched, excepted, inNoGroup].map(numeral),
];

/** A row for each rule. */
export function matchLines(matches: readonly RuleMatches[], { paint }: Terminal): string[] {
  if (matches.length === 0) return [];
  const rows = [HEADINGS, ...matches.map(cellsOf)];
  const widths = HEADINGS.map((_, at) => widest(rows.map((cells) => cells[at] ?? '')));
  const lines = rows.map((cells) =>
    cells
      .map((cell, at) => (at === 0 ? cell.padEnd(widths[at] ?? 0) : cell.padStart(widths[at] ?? 0)))
      .join('  '),
  );
  return [...lines.map((line, at) => (matches[at - 1]?.warning ? paint('yellow', line) : line)), ''];
}
