import type { StaticEngine } from '../engine/static-engine.js';
import {
  markDefaults,
  Verdict,
  type Explanation,
  type RuleError,
  type Violation,
} from '../engine/verdict.js';
import { preparedForCreate } from '../k8s/api-server/create.js';
import type { ServerDefaults } from '../k8s/api-server/server-defaults.js';
import { uidOf, type KubeObject } from '../k8s/kube-object.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { deepEqual } from '../util/json.js';
import { rebase } from '../util/json-rebase.js';
import { explainAll } from './explain.js';
import { withObject } from './requests.js';

/** What became of one request. */
export interface Outcome {
  readonly request: AdmissionRequest;
  readonly allowed: boolean;
  readonly violations: readonly Violation[];
  /** The rules that could not be decided. */
  readonly errors: readonly RuleError[];
  /** As it was written, after mutation. */
  readonly object: KubeObject;
  /** As it was validated: with the API server's defaults too, if those apply. */
  readonly validated: KubeObject;
  readonly isMutated: boolean;
  /** The object after a second round of mutation, if that changed it again. */
  readonly mutatedTwice?: KubeObject;
  /** One or more for every rule, if they were asked for. */
  readonly explanations?: readonly Explanation[];
}

/** Without `defaults` the request is judged as it is, and so are pod templates if `isAsWritten`. */
async function run(
  staticEngine: StaticEngine,
  written: AdmissionRequest,
  defaults: ServerDefaults | undefined,
  options: { explain?: boolean; isAsWritten?: boolean; isTrusted: boolean },
): Promise<Outcome> {
  const { engine, catalog } = staticEngine;
  const receive = (object: KubeObject): KubeObject => defaults?.received(object) ?? object;
  const request = withObject(
    written,
    receive(written.object),
    written.oldObject && receive(written.oldObject),
  );
  const asWritten = (changed: KubeObject): KubeObject =>
    defaults ? (rebase(written.object, request.object, changed) as KubeObject) : changed;

  const { object: once, verdict: mutating } = await engine.mutate(request, options);
  const isMutated = !deepEqual(once, request.object);
  // The API server decodes a patched object, and runs its plugins again. If they add to it, it calls again too.
  const completed = isMutated ? receive(once) : once;
  // It also calls again when another webhook has changed the object, so a mutation must settle.
  const again = isMutated ? (await engine.mutate(withObject(request, completed))).object : once;
  const settled = defaults && !deepEqual(completed, once) ? receive(again) : completed;

  // The API server makes a name from generateName between the two phases.
  const named = request.operation === 'CREATE' ? staticEngine.named(settled) : settled;
  const isNew = defaults && request.operation === 'CREATE' && request.subresource === '' && !uidOf(named);
  const validated = isNew ? preparedForCreate(named, catalog) : named;
  const validating = mutating.allowed
    ? await engine.validate(withObject(request, validated), options)
    : new Verdict();

  const object = asWritten(once);
  const explanations = [mutating, validating].flatMap((verdict) => verdict.explanations ?? []);
  const isUnsettled = isMutated && !deepEqual(receive(again), completed);
  return {
    request: written,
    allowed: mutating.allowed && validating.allowed,
    violations: [...mutating.violations, ...validating.violations],
    errors: [...mutating.errors, ...validating.errors],
    object,
    validated,
    isMutated,
    ...(isUnsettled && { mutatedTwice: rebase(object, completed, again) as KubeObject }),
    ...(options.explain && { explanations: explainAll(staticEngine, request, explanations) }),
  };
}

/** Mutates and then validates, as the API server has the webhook do. Nothing is stored. */
export async function admit(
  staticEngine: StaticEngine,
  request: AdmissionRequest,
  explain = false,
  spendsRates = false,
): Promise<Outcome> {
  const defaults =
    request.isAsSent || request.operation === 'CONNECT' ? undefined : staticEngine.serverDefaults;
  const outcome = await run(staticEngine, request, defaults, { explain, isTrusted: spendsRates });
  if (!defaults || outcome.violations.length === 0) return outcome;
  const { violations } = await run(staticEngine, request, undefined, { isAsWritten: true, isTrusted: false });
  return { ...outcome, violations: markDefaults(outcome.violations, violations) };
}
