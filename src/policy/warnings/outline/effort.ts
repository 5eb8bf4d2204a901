import { Context } from '../../../expression/context.js';
import { constantScope } from '../../../expression/detached-scope.js';
import { compileValue } from '../../../expression/template.js';
import { EvaluationError } from '../../../util/errors.js';
import type { Json, Value } from '../../../util/json.js';

/** In characters of CEL. It is enough for several thousand conditions. */
const MOST_EFFORT = 1_000_000;
export const EFFORT = { step: 5, variable: 20, operand: 50 } as const;
const MOST_HOLES = 8;

/**
 * What may still be spent on the types in one policy. The compiler's own bound doesn't cover that: it pays once for a
 * variable or a list in `params`, and once for a path whatever its kinds. What comes past this bound is not looked at.
 */
export class Effort {
  private left = MOST_EFFORT;

  constructor(readonly params: Json) {}

  /** Whether there was enough. */
  spend(amount: number): boolean {
    this.left -= amount;
    return this.left >= 0;
  }

  /** A value from the policy with its `params` filled in. Undefined if it depends on the request. */
  constantOf(written: Json): Value {
    if (typeof written !== 'string') return JSON.stringify(written).includes('{{') ? undefined : written;
    if (!written.includes('{{')) return written;
    if (written.split('{{').length > MOST_HOLES || !this.spend(written.length)) return undefined;
    const { constant, render } = compileValue(written, Context.start(this.params, []));
    try {
      const value = constant ? render(constantScope()) : undefined;
      return this.spend(typeof value === 'string' ? value.length : 0) ? value : undefined;
    } catch (error) {
      if (error instanceof EvaluationError) return undefined;
      throw error;
    }
  }
}
