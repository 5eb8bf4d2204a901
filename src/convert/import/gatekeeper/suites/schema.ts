import { z } from 'zod';
import type { Diagnostic } from '../../../../expression/context.js';
import type { SourceDocument } from '../../../../files/documents.js';
import { locateDiagnostic, type Problem } from '../../../../files/policy-files.js';
import { errorAt } from '../../../../files/source.js';
import { validateShape } from '../../../../policy/validate-shape.js';
import { printable } from '../../../../util/text.js';

/** To gator every field is optional, and one that is left empty is absent. */
const fields = <Shape extends Record<string, z.ZodType>>(shape: Shape) =>
  z.strictObject(
    Object.fromEntries(Object.entries(shape).map(([key, field]) => [key, field.nullish()])) as {
      [Key in keyof Shape]: z.ZodOptional<z.ZodNullable<Shape[Key]>>;
    },
  );

const COUNT = 'must be yes, no, or a whole number from 0';

const assertionSchema = fields({
  // Our reader, like kubectl's, takes an unquoted yes for true.
  violations: z.union([z.boolean(), z.enum(['yes', 'no']), z.int().min(0, COUNT)], COUNT),
  message: z.string(),
});

const caseSchema = fields({
  name: z.string(),
  object: z.string(),
  inventory: z.array(z.string()),
  assertions: z.array(assertionSchema),
  skip: z.boolean(),
});

const testSchema = fields({
  name: z.string(),
  template: z.string(),
  constraint: z.string(),
  expansion: z.string(),
  cases: z.array(caseSchema),
  invalid: z.boolean(),
  skip: z.boolean(),
});

const suiteSchema = fields({
  apiVersion: z.string(),
  kind: z.literal('Suite'),
  metadata: z.unknown(),
  tests: z.array(testSchema),
  skip: z.boolean(),
});

export type GatorAssertion = z.infer<typeof assertionSchema>;
export type GatorCase = z.infer<typeof caseSchema>;
export type GatorTest = z.infer<typeof testSchema>;
type GatorSuite = z.infer<typeof suiteSchema>;

/** gator passes over an unknown field, so here one is a warning. Throws an InputError for any other fault. */
export function parseGatorSuite(document: SourceDocument): { suite: GatorSuite; warnings: Problem[] } {
  const diagnostics: Diagnostic[] = [];
  validateShape(suiteSchema, document.value, diagnostics);
  const fault = diagnostics.find(({ atKey }) => !atKey);
  if (fault) {
    const { field, message, file, line, column } = locateDiagnostic(document, fault);
    throw errorAt({ file, line, column }, printable(field ? `${field}: ${message}` : message));
  }
  return {
    suite: document.value as GatorSuite,
    warnings: diagnostics.map((found) => locateDiagnostic(document, { ...found, severity: 'warning' })),
  };
}
