import { Scope } from '../../expression/scope.js';
import type { Exception } from '../../policy/exception.js';
import type { RuleRun } from '../applicability.js';

const MOST_EXCEPTIONS = 5;

/** Why none of the exceptions that name a rule covers the object. Those for its namespace come first. */
export function whyNotExcepted(run: RuleRun, named: readonly Exception[]): string[] {
  const { scope, attributes, view } = run;
  const all = [...new Set([...run.exceptions, ...named])];
  // A pod template is also covered by an exception for its workload, which is then the one to speak of.
  const ofOwner = (exception: Exception): string | undefined =>
    view.owner &&
    exception.whyNotCovering(new Scope(view.owner.subject), { ...attributes, kind: view.owner.kind });
  const reasons = all
    .slice(0, MOST_EXCEPTIONS)
    .flatMap((exception) =>
      scope
        .aside(
          () =>
            (exception.auditedWorkloads.length > 0 ? ofOwner(exception) : undefined) ??
            exception.whyNotCovering(scope, attributes),
        )
        .map((why) => `GateException ${exception.name} does not cover it: ${why}`),
    );
  const others = all.length - MOST_EXCEPTIONS;
  return others > 0
    ? [...reasons, `nor does any other GateException to the rule, of which there are ${others}`]
    : reasons;
}
