import type { Scope } from '../expression/scope.js';
import { isUnobtainable } from '../expression/unavailable.js';
import { EvaluationError, type UnavailableError } from '../util/errors.js';

export function unlessUnreadable<Result>(evaluate: () => Result): Result | undefined {
  try {
    return evaluate();
  } catch (error) {
    if (error instanceof EvaluationError) return undefined;
    throw error;
  }
}

/**
 * Asks whether a rule is to be skipped. If that needs data that can't be had, the rule is run all the same, and the
 * `doubt` counts only if it has something to say: a request that would pass either way needs no such data.
 */
export function skipOrDoubt<Skip>(
  scope: Scope,
  ask: () => Skip | undefined,
): { skip?: Skip; doubt?: UnavailableError } {
  try {
    return { skip: ask() };
  } catch (error) {
    if (isUnobtainable(error, scope)) return { doubt: error };
    throw error;
  }
}

/** Under a doubt, any outcome but a harmless one is that doubt. */
export function unlessDoubted<Result>(
  doubt: UnavailableError | undefined,
  run: () => Result,
  isHarmless: (result: Result) => boolean,
): Result {
  if (!doubt) return run();
  const result = unlessUnreadable(() => ({ value: run() }));
  if (result && isHarmless(result.value)) return result.value;
  throw doubt;
}
