import type { StaticEngine } from '../engine/static-engine.js';
import { Verdict, type Explanation, type RuleError, type Violation } from '../engine/verdict.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { AdmissionRequest } from '../k8s/review.js';
import { deepEqual } from '../util/json.js';
import { explainAll } from './explain.js';
import { withObject } from './requests.js';

/** What became of one request. */
export interface Outcome {
  readonly request: AdmissionRequest;
  readonly allowed: boolean;
  readonly violations: readonly Violation[];
  /** The rules that could not be decided. */
  readonly errors: readonly RuleError[];
  /** After mutation. */
  readonly object: KubeObject;
  readonly isMutated: boolean;
  /** The object after a second round of mutation, if that changed it again. */
  readonly mutatedTwice?: KubeObject;
  /** One or more for every rule, if they were asked for. */
  readonly explanations?: readonly Explanation[];
}

/** Mutates and then validates, as the API server has the webhook do. Nothing is stored. */
export async function admit(
  staticEngine: StaticEngine,
  request: AdmissionRequest,
  explain = false,
): Promise<Outcome> {
  const { engine } = staticEngine;
  const { object, verdict: mutating } = await engine.mutate(request, { explain });
  const isMutated = !deepEqual(object, request.object);
  // The API server calls again when another webhook has changed the object, so a mutation must settle.
  const again = isMutated ? (await engine.mutate(withObject(request, object))).object : object;

  // The API server makes a name from generateName between the two phases.
  const named = request.operation === 'CREATE' ? staticEngine.named(object) : object;
  const validating = mutating.allowed
    ? await engine.validate(withObject(request, named), { explain })
    : new Verdict();
  const explanations = [mutating, validating].flatMap((verdict) => verdict.explanations ?? []);
  return {
    request,
    allowed: mutating.allowed && validating.allowed,
    violations: [...mutating.violations, ...validating.violations],
    errors: [...mutating.errors, ...validating.errors],
    object,
    isMutated,
    ...(!deepEqual(again, object) && { mutatedTwice: again }),
    ...(explain && { explanations: explainAll(staticEngine, request, explanations) }),
  };
}
