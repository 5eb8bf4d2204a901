import type { PolicySet } from '../engine/policy-set.js';
import type { Diagnostic } from '../expression/context.js';
import type { SourceDocument } from '../files/documents.js';
import { locateDiagnostic, type Problem } from '../files/policy-files.js';
import { kindOf } from '../k8s/kinds.js';
import { nameOf } from '../k8s/kube-object.js';
import type { ExceptionSpec } from '../policy/schema.js';
import type { FieldPath } from '../util/errors.js';
import { suggestion } from '../util/suggest.js';

const warning = (place: FieldPath, message: string): Diagnostic => ({ severity: 'warning', place, message });

function unknownTargets(spec: ExceptionSpec, { policies }: PolicySet): Diagnostic[] {
  return spec.policies.flatMap(({ name, rules = [] }, index) => {
    const place = ['spec', 'policies', index];
    const known = policies.find((policy) => policy.name === name)?.rules.map((rule) => rule.name);
    if (!known) {
      const hint = suggestion(
        name,
        policies.map((policy) => policy.name),
      );
      return [warning([...place, 'name'], `no policy named "${name}" is loaded${hint}`)];
    }
    return rules.flatMap((rule, at) =>
      known.includes(rule)
        ? []
        : [warning([...place, 'rules', at], `${name} has no rule "${rule}"${suggestion(rule, known)}`)],
    );
  });
}

/** Exceptions that except nothing. These are warnings, since the policy may be installed from somewhere else. */
export function exceptionProblems(documents: readonly SourceDocument[], set: PolicySet): Problem[] {
  return documents
    .filter(({ value }) => kindOf(value).kind === 'GateException')
    .flatMap((document) => {
      const exception = set.exceptions.find(({ name }) => name === nameOf(document.value));
      return (exception ? unknownTargets(exception.spec, set) : []).map((found) =>
        locateDiagnostic(document, found),
      );
    });
}
