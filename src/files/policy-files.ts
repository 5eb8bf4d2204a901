import { PolicySet } from '../engine/policy-set.js';
import type { Diagnostic } from '../expression/context.js';
import { API_GROUP } from '../k8s/api-group.js';
import { kindOf, type KindCatalog } from '../k8s/kinds.js';
import { nameOf } from '../k8s/kube-object.js';
import { compilePolicy } from '../policy/compile.js';
import { compileException, type Exception } from '../policy/exception.js';
import type { Compiled, Policy } from '../policy/policy.js';
import { targetWarnings } from '../policy/warnings/exception-targets.js';
import { formatFieldPath, InputError } from '../util/errors.js';
import { suggestion } from '../util/suggest.js';
import { printable } from '../util/text.js';
import { readDocuments, type SourceDocument } from './documents.js';

/** A diagnostic with its position in a file. */
export interface Problem {
  readonly severity: Diagnostic['severity'];
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly field: string;
  readonly message: string;
}

export interface LoadedPolicies {
  /** Only those that compile. */
  readonly set: PolicySet;
  readonly problems: readonly Problem[];
}

const POLICY_KINDS = ['GatePolicy', 'GateException'];
const OTHER_KINDS = ['GateTest', 'GateLedger', 'GateRecord'];

export const describeProblem = ({ file, line, column, severity, field, message }: Problem): string =>
  printable(`${file}:${line}:${column}: ${severity}: ${field && `${field}: `}${message}`);

/** A misspelt kind or apiVersion is taken too, to be reported rather than passed over. */
export function isPolicyDocument({ value }: SourceDocument): boolean {
  const { group, kind } = kindOf(value);
  return POLICY_KINDS.includes(kind) || (group === API_GROUP && !OTHER_KINDS.includes(kind));
}

/** The GatePolicies and GateExceptions in these files and directories. Anything else in a directory is passed over. */
export async function readPolicyDocuments(paths: readonly string[]): Promise<SourceDocument[]> {
  const documents: SourceDocument[] = [];
  for (const path of paths) {
    let isNamedFile = false;
    const before = documents.length;
    for await (const document of readDocuments([path])) {
      isNamedFile ||= document.named;
      if (isPolicyDocument(document)) documents.push(document);
    }
    if (isNamedFile && documents.length === before)
      throw new InputError(`${path}: holds no GatePolicy or GateException`);
  }
  // A file that two paths lead to is not a second policy of the same name.
  return [...new Map(documents.map((document) => [JSON.stringify(document.locate([])), document])).values()];
}

export function locateDiagnostic(document: SourceDocument, diagnostic: Diagnostic): Problem {
  const { severity, place, message, atKey, offset } = diagnostic;
  return {
    severity,
    ...document.locate(place, { key: atKey, offset }),
    field: formatFieldPath(place),
    message,
  };
}

export const readProblemsOf = ({ warnings = [] }: SourceDocument): Problem[] =>
  warnings.map((warning) => ({ severity: 'warning', field: '', ...warning }));

export function compileDocuments(documents: readonly SourceDocument[], catalog: KindCatalog): LoadedPolicies {
  const policies: Policy[] = [];
  const exceptions: Exception[] = [];
  const problems: Problem[] = [];
  const seen = new Map<string, SourceDocument>();
  for (const document of documents) {
    problems.push(...readProblemsOf(document));
    const report = (diagnostic: Diagnostic): number => problems.push(locateDiagnostic(document, diagnostic));
    const keep = <Value>({ value, diagnostics }: Compiled<Value>, values: Value[]): void => {
      diagnostics.forEach(report);
      if (value) values.push(value);
    };
    const { kind } = kindOf(document.value);
    const name = nameOf(document.value);
    const first = seen.get(`${kind} ${name}`)?.locate([]);
    if (first && name && POLICY_KINDS.includes(kind)) {
      const message = `there is a ${kind} named "${name}" already, at ${first.file}:${first.line}; rename one`;
      report({ severity: 'error', place: ['metadata', 'name'], message });
      continue;
    }
    seen.set(`${kind} ${name}`, document);
    if (kind === 'GatePolicy') keep(compilePolicy(document.value, catalog), policies);
    else if (kind === 'GateException') keep(compileException(document.value, catalog), exceptions);
    else
      report({
        severity: 'error',
        place: ['kind'],
        message: `${kind ? `unknown kind "${kind}"` : 'the document has no kind'}${suggestion(kind, POLICY_KINDS)}`,
      });
  }
  return { set: new PolicySet(policies, exceptions), problems };
}

/** Throws an InputError that lists the errors, if there are any. */
export function refuseErrors(problems: readonly Problem[]): void {
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new InputError(errors.map(describeProblem).join('\n'));
}

/** Exceptions that except nothing. These are warnings, since the policy may be installed from somewhere else. */
export function exceptionProblems(documents: readonly SourceDocument[], set: PolicySet): Problem[] {
  const ruleNames = new Map(set.policies.map(({ name, rules }) => [name, rules.map((rule) => rule.name)]));
  return documents
    .filter(({ value }) => kindOf(value).kind === 'GateException')
    .flatMap((document) => {
      const exception = set.exceptions.find(({ name }) => name === nameOf(document.value));
      return (exception ? targetWarnings(exception.spec, ruleNames) : []).map((found) =>
        locateDiagnostic(document, found),
      );
    });
}
