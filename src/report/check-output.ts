import type { RuleError } from '../engine/verdict.js';
import { fieldByNameOf } from '../files/baseline/field-names.js';
import { formatLocation } from '../files/documents.js';
import { Regions, type Region } from '../files/regions.js';
import { refOf, type ResourceRef } from '../k8s/kube-object.js';
import { isReview } from '../k8s/review.js';
import type { Checked, CheckReport } from '../offline/check.js';
import { explanationLines } from '../offline/explain.js';
import { diffLines, indented } from '../offline/text-lines.js';
import { ruleId } from '../policy/rule-ref.js';
import type { Action } from '../policy/schema.js';
import type { FieldPath } from '../util/errors.js';
import { own } from '../util/json.js';
import { counted, printable } from '../util/text.js';
import { noticeOf, unreadableEntries, type ReportedFinding } from './findings.js';
import { indentedJson, printPieces } from './print.js';
import { printFindings, type OutputFormat } from './shared-formats.js';
import { subjectOf } from './subject.js';
import type { Threshold } from './threshold.js';

const UNSETTLED = 'a second round of mutation changes it again; a template reads what its rule writes';

function placeInDocument({ document, request }: Checked, place: FieldPath = []): FieldPath {
  if (!isReview(document.value)) return place;
  const isOld =
    request.operation === 'DELETE' && own(own(document.value, 'request'), 'oldObject') !== undefined;
  return ['request', isOld ? 'oldObject' : 'object', ...place];
}

/** The options of an exec have no metadata, but their request has. */
function resourceOf({ object, request: { namespace, name } }: Checked): ResourceRef {
  const { apiVersion, kind, name: ownName } = refOf(object);
  return { apiVersion, kind, ...(namespace && { namespace }), name: ownName || name };
}

/** One object's result, with its findings placed in their file and compared with the baseline. */
function review(checked: Checked, threshold: Threshold, regions: Regions) {
  const resource = resourceOf(checked);
  const regionOf = (place?: FieldPath): Region =>
    regions.of(checked.document, placeInDocument(checked, place));
  const violations = checked.violations.map(({ place, ...violation }) =>
    threshold.judge({
      ...violation,
      fieldByName: fieldByNameOf(checked.validated, place),
      resource,
      region: regionOf(place),
    }),
  );
  const errors = checked.errors.map((error) => {
    const action: Action = error.failsClosed ? 'Deny' : 'Warn';
    return threshold.judge({ ...error, isError: true, action, resource, region: regionOf() });
  });
  return { ...checked, resource, regionOf, violations, errors };
}
type Reviewed = ReturnType<typeof review>;

const describeError = ({ message, failsClosed }: RuleError): string =>
  `can't be decided${failsClosed ? '' : ', and is ignored'}: ${message}`;

const isNew = ({ baselineState }: ReportedFinding): boolean => baselineState !== 'unchanged';

function linesOf(result: Reviewed): string[] {
  const subject = subjectOf(result.resource);
  const line = (label: string, text: string, { start, rendered } = result.regionOf()): string => {
    const origin = rendered ? ` (rendered at ${formatLocation(rendered.start)})` : '';
    return printable(`${formatLocation(start)}: ${label}: ${subject}${text && `: ${text}`}${origin}`);
  };
  const { request, object, isMutated, mutatedTwice, note, explanations } = result;
  return [
    ...result.violations
      .filter(isNew)
      .map(({ action, message, region, ...ref }) => line(action, `${ruleId(ref)}: ${message}`, region)),
    ...result.errors.filter(isNew).map((error) => line('Error', `${ruleId(error)}: ${describeError(error)}`)),
    ...(isMutated ? [line('Mutated', ''), ...diffLines(request.object, object, ['given', 'mutated'])] : []),
    ...(mutatedTwice
      ? [line('Unsettled', UNSETTLED), ...diffLines(object, mutatedTwice, ['once', 'twice'])]
      : []),
    ...(note ? [line('Note', note)] : []),
    ...(explanations
      ? [line(result.allowed ? 'Admitted' : 'Denied', ''), ...indented(explanationLines(explanations))]
      : []),
  ];
}

function* text(
  results: readonly Reviewed[],
  { unreadable }: CheckReport,
  threshold: Threshold,
): Generator<string> {
  for (const result of results) for (const line of linesOf(result)) yield `${line}\n`;
  const total = (count: (result: Reviewed) => number | boolean): number =>
    results.reduce((sum, result) => sum + Number(count(result)), 0);
  const errors = total((result) => result.errors.length);
  const parts = [
    `${total(({ allowed }) => !allowed)} denied`,
    `${total(({ isMutated }) => isMutated)} mutated`,
    counted(
      total(({ violations }) => violations.length),
      'violation',
    ),
    ...(errors > 0 ? [counted(errors, 'error')] : []),
  ];
  const unread =
    unreadable.length > 0
      ? `; ${counted(unreadable.length, 'file or document', 'files or documents')} could not be read`
      : '';
  yield `${counted(results.length, 'object')}: ${parts.join(', ')}${unread}\n`;
  for (const line of threshold.comparisonLines) yield `${line}\n`;
}

const positionsOf = ({ start, rendered }: Region) => ({ location: start, renderedAt: rendered?.start });

function* json(
  results: readonly Reviewed[],
  { unreadable }: CheckReport,
  threshold: Threshold,
): Generator<string> {
  const violations = results.flatMap((result) =>
    result.violations.map(({ region, ...violation }) => ({ ...violation, ...positionsOf(region) })),
  );
  const report = {
    summary: { objects: results.length, violations: violations.length, baseline: threshold.comparison },
    violations,
    errors: results.flatMap((result) =>
      result.errors.map(({ region, ...error }) => ({
        ...error,
        isError: undefined,
        action: undefined,
        ...positionsOf(region),
      })),
    ),
    unreadable: unreadableEntries(unreadable),
    results: results.map((result) => ({
      resource: result.resource,
      ...positionsOf(result.regionOf()),
      allowed: result.allowed,
      mutated: result.isMutated,
      mutatedTwice: result.mutatedTwice,
      note: result.note,
      explanations: result.explanations,
    })),
    objects: results.map(({ object }) => object),
  };
  yield `${indentedJson(report)}\n`;
}

const findingsOf = ({ violations, errors }: Reviewed): ReportedFinding[] => [
  ...violations,
  ...errors.map((error) => ({ ...error, message: describeError(error) })),
];

/** Has `threshold` judge every finding, and returns what prints them. */
export function reviewCheck(
  report: CheckReport,
  threshold: Threshold,
): (format: OutputFormat) => Promise<void> {
  const regions = new Regions();
  const results = report.results.map((checked) => review(checked, threshold, regions));
  return (format) => {
    for (const { message } of report.unreadable) console.error(printable(message));
    if (format === 'text' || format === 'json')
      return printPieces({ text, json }[format](results, report, threshold));
    return printFindings(
      {
        command: 'check',
        findings: results.flatMap(findingsOf),
        fails: threshold.fails,
        notices: () => [...report.unreadable.map(noticeOf), ...threshold.notices],
        policies: report.policies,
      },
      format,
    );
  };
}
