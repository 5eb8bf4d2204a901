import type { RuleError } from '../engine/verdict.js';
import { formatLocation, type Location } from '../files/documents.js';
import { refOf, type ResourceRef } from '../k8s/kube-object.js';
import { isReview } from '../k8s/review.js';
import type { Checked } from '../offline/check.js';
import { explanationLines } from '../offline/explain.js';
import { diffLines, indented } from '../offline/text-lines.js';
import { ruleId } from '../policy/rule-ref.js';
import type { FieldPath } from '../util/errors.js';
import { own } from '../util/json.js';
import { counted, printable } from '../util/text.js';
import { indentedJson, printPieces } from './print.js';
import { sarifPieces, type SarifFinding } from './sarif.js';
import { subjectOf } from './subject.js';

const UNSETTLED = 'a second round of mutation changes it again; a template reads what its rule writes';

function locationOf({ document, request }: Checked, place: FieldPath = []): Location {
  if (!isReview(document.value)) return document.locate(place);
  const isOld =
    request.operation === 'DELETE' && own(own(document.value, 'request'), 'oldObject') !== undefined;
  return document.locate(['request', isOld ? 'oldObject' : 'object', ...place]);
}

/** The options of an exec have no metadata, but their request has. */
function resourceOf({ object, request: { namespace, name } }: Checked): ResourceRef {
  const { apiVersion, kind, name: ownName } = refOf(object);
  return { apiVersion, kind, ...(namespace && { namespace }), name: ownName || name };
}

const resourceAndLocation = (result: Checked, place?: FieldPath) => ({
  resource: resourceOf(result),
  location: locationOf(result, place),
});

const violationsOf = (result: Checked) =>
  result.violations.map(({ place, ...violation }) => ({
    ...violation,
    ...resourceAndLocation(result, place),
  }));

const describeError = ({ message, failsClosed }: RuleError): string =>
  `can't be decided${failsClosed ? '' : ', and is ignored'}: ${message}`;

function linesOf(result: Checked): string[] {
  const subject = subjectOf(resourceOf(result));
  const line = (label: string, text: string, place?: FieldPath): string =>
    printable(`${formatLocation(locationOf(result, place))}: ${label}: ${subject}${text && `: ${text}`}`);
  const { request, object, isMutated, mutatedTwice, explanations } = result;
  return [
    ...result.violations.map(({ action, message, place, ...ref }) =>
      line(action, `${ruleId(ref)}: ${message}`, place),
    ),
    ...result.errors.map((error) => line('Error', `${ruleId(error)}: ${describeError(error)}`)),
    ...(isMutated ? [line('Mutated', ''), ...diffLines(request.object, object, ['given', 'mutated'])] : []),
    ...(mutatedTwice
      ? [line('Unsettled', UNSETTLED), ...diffLines(object, mutatedTwice, ['once', 'twice'])]
      : []),
    ...(explanations
      ? [line(result.allowed ? 'Admitted' : 'Denied', ''), ...indented(explanationLines(explanations))]
      : []),
  ];
}

function* text(results: readonly Checked[]): Generator<string> {
  for (const result of results) for (const line of linesOf(result)) yield `${line}\n`;
  const total = (count: (result: Checked) => number | boolean): number =>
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
  yield `${counted(results.length, 'object')}: ${parts.join(', ')}\n`;
}

function* json(results: readonly Checked[]): Generator<string> {
  const violations = results.flatMap(violationsOf);
  const report = {
    summary: { objects: results.length, violations: violations.length },
    violations,
    errors: results.flatMap((result) =>
      result.errors.map((error) => ({ ...error, ...resourceAndLocation(result) })),
    ),
    results: results.map((result) => ({
      ...resourceAndLocation(result),
      allowed: result.allowed,
      mutated: result.isMutated,
      mutatedTwice: result.mutatedTwice,
      explanations: result.explanations,
    })),
    objects: results.map(({ object }) => object),
  };
  yield `${indentedJson(report)}\n`;
}

function* findingsOf(results: readonly Checked[]): Generator<SarifFinding> {
  for (const result of results) {
    yield* violationsOf(result);
    for (const error of result.errors) {
      const action = error.failsClosed ? 'Deny' : 'Warn';
      yield { ...error, action, message: describeError(error), ...resourceAndLocation(result) };
    }
  }
}

const FORMATS = {
  text,
  json,
  sarif: (results: readonly Checked[]) => sarifPieces(findingsOf(results)),
};

export const printCheck = (results: readonly Checked[], format: keyof typeof FORMATS): Promise<void> =>
  printPieces(FORMATS[format](results));
