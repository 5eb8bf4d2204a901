import type { PolicySet } from '../engine/policy-set.js';
import type { SourceDocument } from '../files/documents.js';
import { locateDiagnostic, type Problem } from '../files/policy-files.js';
import { kindOf } from '../k8s/kinds.js';
import { nameOf } from '../k8s/kube-object.js';
import { targetWarnings } from '../policy/warnings/exception-targets.js';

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
