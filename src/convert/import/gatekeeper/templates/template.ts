// A ConstraintTemplate: its code, and what it says of its parameters.
import { z } from 'zod';
import { anyObject } from '../../../../expression/condition-schema.js';
import { kindOf } from '../../../../k8s/kinds.js';
import { OPERATIONS, type Operation } from '../../../../k8s/review.js';
import type { FieldPath } from '../../../../util/errors.js';
import { deepEqual, dig, own, textAt, type JsonObject, type Value } from '../../../../util/json.js';
import { parseField, Unconvertible } from '../../conversion.js';

const TARGET = 'admission.k8s.gatekeeper.sh';

const regoSchema = z.object({ rego: z.string().optional(), libs: z.array(z.string()).default([]) });
const targetsSchema = z.object({
  targets: z.array(
    regoSchema.extend({
      target: z.string(),
      operations: z.array(z.enum([...OPERATIONS, '*'])).optional(),
      code: z.array(z.object({ engine: z.string(), source: anyObject })).default([]),
    }),
  ),
});

export interface TemplateCode<Source> {
  readonly source: Source;
  readonly field: FieldPath;
}

export interface ConstraintTemplate {
  readonly object: JsonObject;
  /** The module that has `violation`, and then the libs. Empty if it has no Rego. */
  readonly rego: readonly TemplateCode<string>[];
  readonly cel: TemplateCode<JsonObject> | undefined;
  readonly schema: Value;
  /** Those that it asks to be sent, if it says. */
  readonly operations: readonly Operation[] | undefined;
}

export const kindDefinedBy = (object: JsonObject): string | undefined =>
  kindOf(object).group === 'templates.gatekeeper.sh'
    ? textAt(object, 'spec', 'crd', 'spec', 'names', 'kind')
    : undefined;

const modulesIn = ({ rego, libs }: z.infer<typeof regoSchema>, at: FieldPath): TemplateCode<string>[] =>
  rego
    ? [
        { source: rego, field: [...at, 'rego'] },
        ...libs.map((source, index) => ({ source, field: [...at, 'libs', index] })),
      ]
    : [];

function readTemplate(object: JsonObject): ConstraintTemplate {
  const { targets } = parseField(targetsSchema, own(object, 'spec'), ['spec']);
  const index = targets.findIndex(({ target }) => target === TARGET);
  const target = targets[index];
  if (!target) throw new Unconvertible(`it has no target ${TARGET}`, ['spec', 'targets']);
  const at = ['spec', 'targets', index];
  const [cel, rego] = ['K8sNativeValidation', 'Rego'].map((engine) => {
    const position = target.code.findIndex((code) => code.engine === engine);
    const code = target.code[position];
    return code && { source: code.source, field: [...at, 'code', position, 'source'] };
  });
  // As in Gatekeeper, the older field wins.
  const modules =
    rego && !target.rego
      ? modulesIn(parseField(regoSchema, rego.source, rego.field), rego.field)
      : modulesIn(target, at);
  if (modules.length === 0 && !cel) throw new Unconvertible('it has neither Rego nor CEL', at);
  const { operations } = target;
  return {
    object,
    rego: modules,
    cel,
    schema: dig(object, 'spec', 'crd', 'spec', 'validation', 'openAPIV3Schema'),
    operations: operations?.length
      ? OPERATIONS.filter((one) => operations.includes(one) || operations.includes('*'))
      : undefined,
  };
}

/** An error in a template, as one of the Constraint that uses it. */
export function inTemplate<Result>(object: JsonObject, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof Unconvertible && !error.elsewhere
      ? new Unconvertible(error.message, error.path, { object })
      : error;
  }
}

export function templateFor(kind: string, input: readonly JsonObject[]): ConstraintTemplate | undefined {
  const [first, ...others] = input.filter((object) => kindDefinedBy(object) === kind);
  const different = others.find((other) => !deepEqual(own(other, 'spec'), own(first, 'spec')));
  if (different)
    throw new Unconvertible(`two ConstraintTemplates define ${kind} differently; import only one`, [], {
      object: different,
    });
  return first && inTemplate(first, () => readTemplate(first));
}
