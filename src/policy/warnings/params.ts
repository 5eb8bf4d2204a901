import type { Diagnostic } from '../../expression/context.js';
import { isObject, own, type Json } from '../../util/json.js';
import { misspelt, suggestion } from '../../util/suggest.js';
import type { Rule } from '../policy.js';
import { warningAt } from './warning.js';

/** A parameter that may be left out is compared with at most this many that no rule reads. */
const MOST_COMPARED = 100;

/**
 * Without `??`, a template for a parameter that isn't there fails every time, unless something tests for it. With it,
 * a misspelt one silently gets the default.
 */
export function* paramWarnings(rules: readonly Rule[], params: Json): Iterable<Diagnostic> {
  const byRule = rules.map(({ reads }) => reads.filter(({ root }) => root === 'params'));
  const known = isObject(params) ? Object.keys(params) : [];
  const used = new Set(byRule.flat().map(({ steps }) => steps[0]));
  const unread = known.filter((name) => !used.has(name)).slice(0, MOST_COMPARED);
  for (const reads of byRule) {
    const tested = new Set(reads.filter(({ required }) => !required).map(({ steps }) => steps[0]));
    for (const read of reads) {
      const [name] = read.steps;
      if (typeof name !== 'string' || own(params, name) !== undefined) continue;
      const isOptional = tested.has(name) || tested.has(undefined);
      const likely = isOptional ? misspelt(name, unread) : undefined;
      if (likely)
        yield warningAt(
          read,
          `params has no "${name}", and no rule reads its "${likely}"; spell the two alike`,
        );
      else if (!isOptional) yield warningAt(read, `params has no "${name}"${suggestion(name, known)}`);
    }
  }
}
