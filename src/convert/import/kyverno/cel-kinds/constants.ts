import { compileCel } from '../../../../expression/cel/index.js';
import { EvaluationError, SyntaxProblem } from '../../../../util/errors.js';
import type { Value } from '../../../../util/json.js';

/** The value of an expression that reads nothing, which is easier to maintain as YAML. */
export function constantValueOf(cel: string): Value {
  try {
    const nothing = (): undefined => undefined;
    const program = compileCel(cel, { roots: new Set(), variables: new Set() });
    return program.evaluate({ root: nothing, variable: nothing }).toJson();
  } catch (error) {
    if (error instanceof SyntaxProblem || error instanceof EvaluationError) return undefined;
    throw error;
  }
}
