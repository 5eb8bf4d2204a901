// One entry of a MutatingPolicy's `mutations`, as the body of a `mutate` rule.
import { z } from 'zod';
import { anyValue, type ConditionSpec } from '../../../../expression/condition-schema.js';
import type { RuleSpec } from '../../../../policy/schema.js';
import type { FieldPath } from '../../../../util/errors.js';
import { parsePointer } from '../../../../util/json-patch.js';
import { isObject, withValueAt, type Json } from '../../../../util/json.js';
import { literal } from '../../../cel-printer.js';
import { CelTokens, editCel } from '../../admission-policy/cel-tokens.js';
import type { Translation } from '../../admission-policy/translation.js';
import { escapeTemplate, escapeTemplates } from '../../builders/templates.js';
import { Unconvertible } from '../../conversion.js';
import { constantValueOf } from './constants.js';

type Mutate = NonNullable<RuleSpec['mutate']>;

export interface MutationBody {
  readonly when: readonly ConditionSpec[];
  /** `templateAt` is where a controller has the pod that the mutation is written for. */
  at(templateAt: readonly string[]): Mutate;
}

const patchSchema = z
  .array(
    z.object({
      op: z.enum(['add', 'remove', 'replace', 'move', 'copy', 'test']),
      path: z.string().regex(/^(\/([^~]|~[01])*)?$/),
      from: z.string().optional(),
      value: anyValue.optional(),
    }),
  )
  .min(1);

/** Server-side apply adds to the set of finalizers, where `merge` would replace it. */
const keepingFinalizers = (cel: string): string =>
  editCel(cel, (tokens, at) => {
    if (!tokens.has(at, "'metadata'", ':', '{')) return undefined;
    const entry = tokens.items(at + 2).find(([first]) => tokens.has(first, "'finalizers'", ':'));
    if (!entry) return undefined;
    const span = [entry[0] + 2, entry[1]] as const;
    return { span, text: `(object.metadata.?finalizers.orValue([]) + (${tokens.text(span)})).distinct()` };
  });

/** Whether it puts new items before a list of the object's. Server-side apply keeps that order, and `merge` appends. */
function prepends(cel: string): boolean {
  const tokens = new CelTokens(cel);
  return tokens.positions.some(
    (at) => tokens.has(at, '}', ']', '+') && tokens.at(at + 3) !== '[' && tokens.at(tokens.partner(at + 1) - 1) !== '+',
  );
}

export function convertApplyConfiguration(expression: string, path: FieldPath, translation: Translation): MutationBody {
  const cel = keepingFinalizers(translation.translate(expression, path));
  const constant = constantValueOf(cel);
  const fields = isObject(constant) ? escapeTemplates(constant) : `{{ ${translation.declare('changes', { cel })} }}`;
  const field = prepends(cel) ? 'strategicMerge' : 'merge';
  return { when: [], at: (templateAt) => ({ [field]: withValueAt({}, templateAt, fields) }) };
}

function testOf(pointer: string, value: Json): ConditionSpec {
  const steps = parsePointer(pointer).map((step) => `[?${literal(/^\d+$/.test(step) ? Number(step) : step).text}]`);
  return { cel: `optional.of(object)${steps.join('')}.orValue(null) == ${literal(value).text}` };
}

export function convertJsonPatch(expression: string, path: FieldPath, translation: Translation): MutationBody {
  const cel = translation.translate(expression, path);
  const operations = patchSchema.safeParse(constantValueOf(cel)).data ?? [];
  const start = operations.findIndex(({ op }) => op !== 'test');
  const changes = start < 0 ? [] : operations.slice(start);
  if (changes.length > 0 && changes.every(({ op }) => op !== 'test')) {
    const patch = changes.map(({ op, path: pointer, from, value = null }) => ({
      op,
      path: escapeTemplate(pointer),
      ...((op === 'move' || op === 'copy') && { from: escapeTemplate(from ?? '') }),
      ...((op === 'add' || op === 'replace') && { value: escapeTemplates(value) }),
    }));
    return { when: operations.slice(0, start).map((test) => testOf(test.path, test.value ?? null)), at: () => ({ patch }) };
  }
  const tokens = new CelTokens(cel);
  if (tokens.positions.some((at) => tokens.has(at, "'op'", ':') && tokens.string([at + 2, at + 2]) === 'test'))
    throw new Unconvertible('a failed test is an error in Tallygate; write it as a condition, as in ok ? [...] : []', path);
  const patch = `{{ ${translation.declare('patch', { cel })} }}`;
  return { when: [], at: () => ({ patch }) };
}
