import { Spool } from '../audit/spool.js';
import { formatLocation } from '../files/source.js';
import { ruleId } from '../policy/rule-ref.js';
import { printable } from '../util/text.js';
import { sentenceOf, type FindingsReport, type ReportedFinding } from './findings.js';
import { subjectOf } from './subject.js';

export interface JunitCase {
  readonly name: string;
  readonly classname: string;
  readonly location?: { readonly file: string; readonly line: number };
  readonly seconds?: number;
  /** Its lines. None if the case did not fail. */
  readonly failure?: readonly string[];
  /** That it doesn't count, or why. */
  readonly skipped?: boolean | string;
}

/** XML has no way to write most control characters, nor the last two of the first plane. */
const escaped = (text: string): string =>
  printable(text)
    .replace(/[\uFFFE\uFFFF]/g, '\uFFFD')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

const attributes = (values: Record<string, string | number | undefined>): string =>
  Object.entries(values)
    .map(([name, value]) => (value === undefined ? '' : ` ${name}="${escaped(String(value))}"`))
    .join('');

function caseElement({ name, classname, location, seconds = 0, failure = [], skipped }: JunitCase): string {
  const { file, line } = location ?? {};
  const start = `    <testcase${attributes({ name, classname, file, line, time: seconds.toFixed(3) })}`;
  const around = (child: string): string => `${start}>\n      ${child}\n    </testcase>\n`;
  const [message] = failure;
  if (message !== undefined)
    return around(`<failure${attributes({ message })}>${failure.map(escaped).join('\n')}</failure>`);
  if (!skipped) return `${start}/>\n`;
  return around(`<skipped${attributes({ message: skipped === true ? undefined : skipped })}/>`);
}

/** Its totals are written before its cases, which therefore wait in a spool. */
export class JunitSuite {
  readonly totals = { tests: 0, failures: 0, skipped: 0, seconds: 0 };
  readonly elements = new Spool<string>();

  constructor(
    readonly name: string,
    cases: readonly JunitCase[] = [],
    readonly file?: string,
  ) {
    for (const one of cases) this.add(one);
  }

  add(one: JunitCase): void {
    this.totals.tests++;
    if (one.failure?.length) this.totals.failures++;
    else if (one.skipped) this.totals.skipped++;
    this.totals.seconds += one.seconds ?? 0;
    this.elements.push(caseElement(one));
  }
}

function totalsOf(suites: readonly JunitSuite[]): Record<string, string | number | undefined> {
  const sum = (key: keyof JunitSuite['totals']): number =>
    suites.reduce((all, { totals }) => all + totals[key], 0);
  return {
    tests: sum('tests'),
    failures: sum('failures'),
    errors: 0,
    skipped: sum('skipped') || undefined,
    time: sum('seconds').toFixed(3),
  };
}

export function* junitOf(suites: readonly JunitSuite[]): Generator<string> {
  yield '<?xml version="1.0" encoding="UTF-8"?>\n';
  yield `<testsuites${attributes({ name: 'tallygate', ...totalsOf(suites) })}>\n`;
  for (const suite of suites) {
    yield `  <testsuite${attributes({ name: suite.name, file: suite.file, ...totalsOf([suite]) })}>\n`;
    yield* suite.elements.drain();
    yield '  </testsuite>\n';
  }
  yield '</testsuites>\n';
}

/** A dashboard shows a missing report as green, so an error that ends a command is written as a failed case. */
export function junitOfError(command: string, message: string): Iterable<string> {
  const classname = `tallygate ${command}`;
  return junitOf([new JunitSuite(classname, [{ name: 'runs', classname, failure: message.split('\n') }])]);
}

function caseOf(finding: ReportedFinding, fails: boolean): JunitCase {
  const { resource, group, field, fieldByName, region, action, baselineState } = finding;
  const position = region && formatLocation(region.start);
  const subject = group ?? (resource ? subjectOf(resource) : position);
  const sentence = sentenceOf(finding);
  return {
    name: [subject, fieldByName ?? field].filter(Boolean).join(' '),
    classname: ruleId(finding),
    location: region?.start,
    ...(fails
      ? { failure: position ? [sentence, `at ${position}`] : [sentence] }
      : { skipped: `${baselineState === 'unchanged' ? 'in the baseline' : action}: ${sentence}` }),
  };
}

/** A case for each finding and notice: a failure if it sets the exit status, and otherwise skipped. */
export async function* junitPieces({
  command,
  findings,
  fails,
  notices,
}: FindingsReport): AsyncGenerator<string> {
  const classname = `tallygate ${command}`;
  // Some dashboards refuse a report that has no case.
  const suite = new JunitSuite(classname, [{ name: 'runs', classname }]);
  for await (const finding of findings) suite.add(caseOf(finding, fails(finding)));
  for (const { message, location, fails: isFailure } of notices())
    suite.add({
      name: message,
      classname,
      location,
      ...(isFailure ? { failure: [message] } : { skipped: message }),
    });
  yield* junitOf([suite]);
}
