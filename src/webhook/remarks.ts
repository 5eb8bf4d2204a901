import { wordingOf, type RuleError, type Violation } from '../engine/verdict.js';
import { fromContainer } from '../k8s/pods/container-at.js';
import { ruleId } from '../policy/rule-ref.js';
import { grouped } from '../util/iterables.js';
import { printable, truncate } from '../util/text.js';

/** All that one rule has to say of a request. */
export interface RuleRemark {
  /** `policy/rule`. */
  readonly id: string;
  /** Distinct. */
  readonly texts: readonly string[];
  /** How many more there are, which no answer has room for. */
  readonly more: number;
  readonly help?: string;
}

/**
 * For the `log`, a message as `check` gives it. A tenant is told the container's name, and nothing of another
 * namespace: in a `denial` with the field's whole path, and where room is `short` with the path from the container on.
 */
export type Telling = 'log' | 'denial' | 'short';

/** An object can have 10,000 violations, and no answer shows as many as this of one rule. */
const MOST_WORDED = 100;
const MOST_CONTAINERS = 8;

function wordsOf(violation: Violation, telling: Telling): { text: string; container?: string } {
  if (telling === 'log') return { text: violation.message };
  const { forTenant: text = violation.message, container } = wordingOf(violation);
  if (container === undefined) return { text };
  const isNamed = ` ${text.replace(/["':;,]/g, '')} `.includes(` container ${container} `);
  return {
    text: telling === 'short' ? fromContainer(text, violation.place ?? []) : text,
    container: isNamed ? undefined : container,
  };
}

/** A denial starts as `check` has it, so that one can be searched for by the other. */
function inContainers(text: string, names: readonly string[], telling: Telling): string {
  if (names.length === 0) return text;
  const others = names.length > MOST_CONTAINERS ? ` and ${names.length - MOST_CONTAINERS} others` : '';
  const where = `container${names.length > 1 ? 's' : ''} ${names.slice(0, MOST_CONTAINERS).join(', ')}${others}`;
  return telling === 'short' ? `${where}: ${text}` : `${text} (${where})`;
}

/** One for each rule. What is wrong with several containers alike is said once. */
export const remarksOn = (violations: readonly Violation[], telling: Telling): RuleRemark[] =>
  grouped(violations, ruleId).map((ofRule) => {
    const worded = ofRule.slice(0, MOST_WORDED).map((violation) => wordsOf(violation, telling));
    const texts = grouped(worded, ({ text }) => text).map((same) =>
      inContainers(same[0].text, [...new Set(same.flatMap(({ container }) => container ?? []))], telling),
    );
    const help = telling === 'log' ? undefined : ofRule[0].help;
    return { id: ruleId(ofRule[0]), texts, more: ofRule.length - worded.length, help };
  });

export const remarksOnErrors = (
  errors: readonly RuleError[],
  word: (error: RuleError) => string,
): RuleRemark[] =>
  grouped(errors, ruleId).map((ofRule) => ({
    id: ruleId(ofRule[0]),
    texts: [...new Set(ofRule.map(word))],
    more: 0,
    help: ofRule[0].help,
  }));

/** A policy's help is the same for all of its rules, so only the first has it. */
function withHelpOnce(remarks: readonly RuleRemark[]): RuleRemark[] {
  const given = new Set<string | undefined>();
  return remarks.map((remark) =>
    given.size < given.add(remark.help).size ? remark : { ...remark, help: undefined },
  );
}

/** The least of a message that is worth showing, even if the line is then longer than asked. */
const SHORTEST_TEXT = 40;

/** As many whole texts as fit in `length`. The rule's name and its help are never cut. */
export function lineOf({ id, texts, more, help }: RuleRemark, length: number): string {
  const suffix = (shown: number): string => {
    const left = more + texts.length - shown;
    return `${left > 0 ? `; and ${left} more` : ''}${help ? ` (help: ${printable(help)})` : ''}`;
  };
  const room = (shown: number): number => length - id.length - 2 - suffix(shown).length;
  let [text, shown] = [printable(texts[0] ?? ''), 1];
  for (; shown < texts.length; shown++) {
    const longer = `${text}; ${printable(texts[shown] ?? '')}`;
    if (longer.length > room(shown + 1)) break;
    text = longer;
  }
  return `${id}: ${truncate(text, Math.max(SHORTEST_TEXT, room(shown)))}${suffix(shown)}`;
}

const namesOf = (remarks: readonly RuleRemark[]): string => remarks.map(({ id }) => id).join(', ');

// An object with 10,000 bad containers gets a message that a person, an Event and a log can take.
export const MESSAGE_SIZE = { lines: 20, length: 1200 };

/** A line for each text, with each rule's first before any rule's second, so that one noisy rule hides no other. */
export function messageFrom(all: readonly RuleRemark[]): string {
  const { lines: most, length } = MESSAGE_SIZE;
  const remarks = withHelpOnce(all);
  const lines = [
    ...remarks.map((remark) => ({ ...remark, texts: remark.texts.slice(0, 1) })),
    ...remarks.flatMap(({ id, texts }) => texts.slice(1).map((text) => ({ id, texts: [text] }))),
  ];
  const shown = lines.slice(0, most).map((line) => lineOf({ ...line, more: 0 }, length));
  const left = remarks.reduce((sum, { more }) => sum + more, lines.length - shown.length);
  const unnamed = remarks.length > most ? `, of ${namesOf(remarks.slice(most))}` : '';
  return [...shown, ...(left > 0 ? [truncate(`and ${left} more${unnamed}`, length)] : [])].join('\n');
}

/** Past 4,096 characters in all, the API server cuts warnings and then drops them. Some room is left for others' own. */
const WARNING_SIZE = { all: 3800, longest: 640, shortest: 100 };

/** One for each rule. They are cut to the same length until they fit, and the rules that still don't are named in the last. */
export function warningsFrom(all: readonly RuleRemark[]): string[] | undefined {
  if (all.length === 0) return undefined;
  const remarks = withHelpOnce(all);
  let lines: string[] = [];
  for (let length = WARNING_SIZE.longest; length >= WARNING_SIZE.shortest; length -= 20) {
    lines = remarks.slice(0, MOST_WORDED).map((remark) => lineOf(remark, length));
    if (lines.length === remarks.length && lines.join('').length <= WARNING_SIZE.all) return lines;
  }
  const rest = (): string =>
    `and ${remarks.length - lines.length} more: ${namesOf(remarks.slice(lines.length))}`;
  while (
    lines.length > 0 &&
    lines.join('').length + Math.min(rest().length, WARNING_SIZE.all / 2) > WARNING_SIZE.all
  )
    lines.pop();
  return [...lines, truncate(rest(), WARNING_SIZE.all - lines.join('').length)];
}
