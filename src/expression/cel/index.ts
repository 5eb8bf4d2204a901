import { EvaluationError } from '../../util/errors.js';
import type { JsonObject, Value } from '../../util/json.js';
import type { Read } from '../reads.js';
import type { Searches } from '../regex.js';
import { Frame } from './code.js';
import { compileTree, type CelNames } from './compile.js';
import { inferReads } from './infer-reads.js';
import { fail, CelError } from './meter.js';
import { parseCel } from './parse.js';
import { toJson } from './to-json.js';
import { celKindOf, lift, type StaticKind, type Val } from './values.js';

export { parseCel, type CelNames };

/** Each is called only when evaluation reaches the name, and what it throws comes out unchanged. */
export interface CelInput {
  readonly root: (name: string) => Value | CelValue;
  readonly variable: (name: string) => Value | CelValue;
  /** Hears of the steps taken as a long evaluation goes on. */
  readonly spend?: (steps: number) => void;
  /** Those of earlier evaluations whose work this one may build on. */
  readonly searches?: () => Searches;
  /** From the `spec` of a SubjectAccessReview to its `status`. */
  readonly authorize?: (spec: JsonObject) => JsonObject;
  /** Whether an error of `root`, `variable` or `authorize` is for data that can't be had, and that the result may not need. */
  readonly isUnknown?: (error: unknown) => error is Error;
}

/** The result of an evaluation. Handed back as a variable, it keeps its CEL type. */
export class CelValue {
  #json: { readonly value: Value } | undefined;

  constructor(readonly typed: Val) {}

  /** `null` and `optional.none()` are missing. Throws an `EvaluationError` for a value too large to write out. */
  toJson(): Value {
    return (this.#json ??= { value: toJson(this.typed) }).value;
  }
}

const typedOf = (value: Value | CelValue): Val => (value instanceof CelValue ? value.typed : lift(value));

export interface CelProgram {
  readonly reads: readonly Read[];
  /** The result's type, or `dyn` if only evaluation can tell. */
  readonly kind: StaticKind;
  /** Throws an `EvaluationError` with a one-line message. */
  evaluate(input: CelInput): CelValue;
  /** Like `evaluate`, but the result must be a bool. */
  test(input: CelInput): boolean;
}

/**
 * Evaluation counts its steps, reads input in place and on demand, and matches through RE2.
 * Throws a `SyntaxProblem`.
 */
export function compileCel(source: string, names: CelNames): CelProgram {
  const tree = parseCel(source);
  const { kind, run } = compileTree(tree, source, names);
  const evaluate = (input: CelInput): Val => {
    let unknown: Error | undefined;
    const ask = <Question, Answer>(question: Question, answer: (question: Question) => Answer): Answer => {
      try {
        return answer(question);
      } catch (error) {
        if (!input.isUnknown?.(error)) throw error;
        unknown ??= error;
        return fail(error.message);
      }
    };
    const values = {
      root: (name: string) => typedOf(ask(name, input.root)),
      variable: (name: string) => typedOf(ask(name, input.variable)),
    };
    const { spend, searches, authorize } = input;
    try {
      return run(
        new Frame(values, { spend, searches, authorize: authorize && ((spec) => ask(spec, authorize)) }),
      );
    } catch (error) {
      throw error instanceof CelError ? (unknown ?? error) : error;
    }
  };
  return {
    reads: inferReads(tree, names.roots),
    kind,
    evaluate: (input) => new CelValue(evaluate(input)),
    test: (input) => {
      const result = evaluate(input);
      if (typeof result === 'boolean') return result;
      throw new EvaluationError(`a condition must be bool, but this expression is ${celKindOf(result)}`);
    },
  };
}
