import { z } from 'zod';
import { isObject, listAt, objectAt, own, textAt, type JsonObject, type Value } from '../../src/util/json.js';

export const KEEP_UNKNOWN = { 'x-kubernetes-preserve-unknown-fields': true };

/**
 * A schema as a CRD may have it: types and descriptions only. Whatever else is wrong with a document, an unknown
 * field included, is left for Tallygate to report, since it can suggest the fix.
 */
export function structuralSchema(schema: z.ZodType): JsonObject {
  const root = z.toJSONSchema(schema) as JsonObject;

  const convert = (node: Value, within: readonly string[]): JsonObject => {
    const description = textAt(node, 'description');
    const reference = textAt(node, '$ref') ?? textAt(listAt(node, 'allOf')[0], '$ref');
    if (reference !== undefined) {
      // A CRD can't refer to itself, so a condition inside a condition is left open.
      const target = within.includes(reference)
        ? {
            type: 'object',
            description: 'It has the same fields as the condition around it.',
            ...KEEP_UNKNOWN,
          }
        : convert(own(own(root, '$defs'), reference.replace('#/$defs/', '')), [...within, reference]);
      return { ...target, ...(description && { description }) };
    }
    const choices = listAt(node, 'enum').filter((choice) => typeof choice === 'string');
    const isSpeltOut = choices.every((choice) => description?.includes(choice));
    const text = isSpeltOut ? description : `${description ?? ''} One of: ${choices.join(', ')}.`.trim();
    const head = { type: textAt(node, 'type'), description: text };
    if (head.type === 'array') return { ...head, items: convert(own(node, 'items'), within) };
    if (head.type !== undefined && head.type !== 'object') return head;
    if (!isObject(own(node, 'properties'))) return { ...head, ...KEEP_UNKNOWN };
    const fields = Object.entries(objectAt(node, 'properties'));
    const properties = Object.fromEntries(fields.map(([name, field]) => [name, convert(field, within)]));
    return { ...head, ...KEEP_UNKNOWN, properties };
  };
  return convert(root, []);
}
