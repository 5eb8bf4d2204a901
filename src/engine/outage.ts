import { EvaluationError, UnavailableError } from '../util/errors.js';

export function unlessUnreadable<Result>(evaluate: () => Result): Result | undefined {
  try {
    return evaluate();
  } catch (error) {
    if (error instanceof EvaluationError) return undefined;
    throw error;
  }
}

/**
 * Asks whether a rule is to be skipped. If that needs data that is unavailable, the rule is run all the same, and the
 * outage counts only if the rule has something to say: a request that would pass either way needs no such data.
 */
export function skipOrOutage<Input, Skip>(
  ask: (input: Input) => Skip | undefined,
  input: Input,
): { skip?: Skip; outage?: UnavailableError } {
  try {
    return { skip: ask(input) };
  } catch (error) {
    if (error instanceof UnavailableError) return { outage: error };
    throw error;
  }
}

/** Runs a rule that, because of an outage, may not apply. Any result but a harmless one is reported as the outage. */
export function despiteOutage<Result>(
  outage: UnavailableError | undefined,
  run: () => Result,
  isHarmless?: (result: Result) => boolean,
): Result {
  if (!outage) return run();
  const result = unlessUnreadable(() => ({ value: run() }));
  if (result && (isHarmless?.(result.value) ?? true)) return result.value;
  throw outage;
}
