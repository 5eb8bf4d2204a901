import { EvaluationError } from '../../util/errors.js';
import type { JsonObject } from '../../util/json.js';
import type { Searches } from '../regex.js';

/** Room for a few passes over 10,000 containers. A step is about the work of one operator. */
export const MAX_STEPS = 2_000_000;

const STEPS_PER_REPORT = 256;
const CHARACTERS_PER_STEP = 8;
const STEPS_PER_VISIT = 4;
const MAX_VALUE_DEPTH = 200;
const LONGEST_QUOTE = 80;

/** An error in CEL's sense: `&&`, `||`, `all` and `exists` drop it when another operand decides the result. */
export class CelError extends EvaluationError {}

export function fail(message: string): never {
  // Failures are routine inside `exists`, and a stack trace would be most of their cost.
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 0;
  const failure = new CelError(message);
  Error.stackTraceLimit = limit;
  throw failure;
}

/** Someone's text, short and on one line, for a message. */
export const quoteText = (text: string): string =>
  JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text);

export interface OuterBudget {
  /** Hears of the work in instalments, and may end it by throwing. */
  readonly spend?: (steps: number) => void;
  readonly searches?: () => Searches;
  /** From the `spec` of a SubjectAccessReview to its `status`. */
  readonly authorize?: (spec: JsonObject) => JsonObject;
}

/** Counts work instead of timing it, so that every replica and every recomputation gets the same result. */
export class Meter {
  #left = MAX_STEPS;
  #reportAt = MAX_STEPS - STEPS_PER_REPORT;
  #searches?: Searches;

  constructor(private readonly outer?: OuterBudget) {}

  get searches(): Searches {
    return (this.#searches ??= this.outer?.searches?.() ?? new Map());
  }

  authorize(spec: JsonObject): JsonObject {
    return this.outer?.authorize?.(spec) ?? fail('there is no authorizer to ask here');
  }

  /** Call before doing the work. Running out is not a `CelError`: no operator can absorb it. */
  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left >= this.#reportAt) return;
    if (this.#left < 0) {
      throw new EvaluationError(
        `the expression costs more than ${MAX_STEPS} steps; avoid loops within loops, and many searches of very long text`,
      );
    }
    const done = this.#reportAt + STEPS_PER_REPORT - this.#left;
    this.#reportAt = Math.max(0, this.#left - STEPS_PER_REPORT);
    this.outer?.spend?.(done);
  }

  spendOnText(length: number): void {
    this.spend(length / CHARACTERS_PER_STEP);
  }

  /** Pays for one value of a recursive walk, and keeps the walk from overflowing the stack. */
  visit(depth: number): void {
    this.spend(STEPS_PER_VISIT);
    if (depth > MAX_VALUE_DEPTH)
      throw new EvaluationError(`a value is nested more than ${MAX_VALUE_DEPTH} deep`);
  }
}
