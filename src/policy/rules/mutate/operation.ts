import { z } from 'zod';
import { anyValue } from '../../../expression/condition-schema.js';
import type { Context } from '../../../expression/context.js';
import type { Scope } from '../../../expression/scope.js';
import { compilePatterns, compileValue } from '../../../expression/template.js';
import { EvaluationError } from '../../../util/errors.js';
import { escapePointer, parsePointer, type PatchOperation } from '../../../util/json-patch.js';
import { quote } from '../../../util/text.js';

export const operationSchema = z.strictObject({
  op: z.enum(['add', 'remove', 'replace', 'move', 'copy', 'test']).describe('What to do.'),
  path: z.string().describe('A JSON Pointer; ~1 is a slash within a key.'),
  from: z.string().optional().describe('For move and copy: a JSON Pointer.'),
  value: anyValue.optional().describe('For add, replace and test.'),
  optional: z.boolean().optional().describe('For remove: do nothing if the field is missing.'),
});

/** A value from an object is one step of the pointer, whatever slashes it holds. */
function compilePointer(source: string, context: Context): (scope: Scope) => string {
  context.attempt(() => parsePointer(source.replace(/\{\{.*?\}\}/g, (hole) => 'x'.repeat(hole.length))));
  const patterns = compilePatterns(source, context);
  return (scope) =>
    patterns
      .render(scope)
      .flat()
      .map(({ text, literal }) => (literal ? escapePointer(text) : text))
      .join('');
}

function compileOperation(
  spec: z.infer<typeof operationSchema>,
  context: Context,
): (scope: Scope) => PatchOperation {
  const { op } = spec;
  const needed = op === 'move' || op === 'copy' ? 'from' : op === 'remove' ? undefined : 'value';
  for (const field of ['from', 'value'] as const) {
    if (field === needed && spec[field] === undefined) context.error(`${op} needs "${field}"`);
    if (field !== needed && spec[field] !== undefined) context.at(field).error(`${op} takes no "${field}"`);
  }
  const path = compilePointer(spec.path, context.at('path'));
  if (op === 'remove') return (scope) => ({ op, path: path(scope), optional: spec.optional });
  if (spec.optional !== undefined) context.at('optional').error(`${op} takes no "optional"`);
  if (op === 'move' || op === 'copy') {
    const from = compilePointer(spec.from ?? '', context.at('from'));
    return (scope) => ({ op, path: path(scope), from: from(scope) });
  }
  const value = compileValue(spec.value ?? null, context.at('value'));
  return (scope) => ({ op, path: path(scope), value: value.render(scope) });
}

const computedSchema = z.array(
  z.union([
    z.object({
      op: z.enum(['add', 'replace', 'test']),
      path: z.string(),
      value: anyValue.refine((value: unknown) => value !== undefined),
    }),
    z.object({ op: z.literal('remove'), path: z.string(), optional: z.boolean().optional() }),
    z.object({ op: z.enum(['move', 'copy']), path: z.string(), from: z.string() }),
  ]),
);

/** A list of operations, or a template that gives one. */
export function compileOperations(
  spec: readonly z.infer<typeof operationSchema>[] | string,
  context: Context,
): (scope: Scope) => PatchOperation[] {
  if (typeof spec !== 'string') {
    const operations = spec.map((operation, index) => compileOperation(operation, context.at(index)));
    return (scope) => operations.map((render) => render(scope));
  }
  const { render } = compileValue(spec, context);
  return (scope) => {
    const value = render(scope);
    const { data } = computedSchema.safeParse(value);
    if (!data)
      throw new EvaluationError(`patch is ${quote(value)}, and must be a list of RFC 6902 operations`);
    // Each copies what it changes, which may be a list as long as the patch.
    scope.spend(data.length + ((data.length * data.length) >> 7));
    return data;
  };
}
