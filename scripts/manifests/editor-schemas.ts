import { z } from 'zod';
import { suiteSchema } from '../../src/offline/suite-schema.js';
import { exceptionSchema, policySchema } from '../../src/policy/schema.js';

const KINDS = { GatePolicy: policySchema, GateException: exceptionSchema, GateTest: suiteSchema };

// Draft 7 is the latest that the common YAML language server fully supports.
function fileOf(title: string, schema: z.ZodType): [string, string] {
  const json = { title, ...z.toJSONSchema(schema, { target: 'draft-7' }) };
  return [`manifests/schema/${title.toLowerCase()}.json`, `${JSON.stringify(json, null, 2)}\n`];
}

export const editorSchemaFiles = (): [string, string][] =>
  Object.entries(KINDS).map(([kind, schema]) => fileOf(kind, schema));
