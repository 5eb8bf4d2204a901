import { z } from 'zod';
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { selectorSchema } from '../../../expression/condition-schema.js';
import { kindName, kindOf, type KindRef } from '../../../k8s/kinds.js';
import type { LookupSpec } from '../../../policy/lookup.js';
import type { FieldPath } from '../../../util/errors.js';
import type { JsonObject } from '../../../util/json.js';
import { escapeTemplate, escapeTemplates } from '../builders/templates.js';
import { Unconvertible } from '../conversion.js';
import { kindsInInput } from '../input-kinds.js';

export const paramKindSchema = z.object({ apiVersion: z.string().min(1), kind: z.string().min(1) });

export const paramRefSchema = z
  .object({
    name: z.string().optional(),
    namespace: z.string().optional(),
    selector: selectorSchema.optional(),
    parameterNotFoundAction: z.enum(['Allow', 'Deny']).default('Deny'),
  })
  .refine(({ name, selector }) => !name !== !selector, 'give either name or selector');

export type ParamKind = z.infer<typeof paramKindSchema>;
export type ParamRef = z.infer<typeof paramRefSchema>;

/** How a policy's parameter objects are found. */
export interface ParameterSearch {
  readonly kind: KindRef;
  readonly lookup: LookupSpec;
  /** Whether they are sought in the request's namespace. Undefined if the kind's scope is unknown. */
  readonly followsRequest: boolean | undefined;
  /** Holds if `path`, which reads one parameter object, has found one. */
  isFound(path: string): ConditionSpec;
}

/** `path` is that of the reference. */
export function parameterSearch(
  paramKind: ParamKind,
  { name, namespace, selector }: ParamRef,
  input: readonly JsonObject[],
  path: FieldPath,
): ParameterSearch {
  const { version, ...kind } = kindOf(paramKind);
  const known = kindsInInput(input).find(kind);
  if (namespace && known?.namespaced === false)
    throw new Unconvertible(`${kind.kind} has no namespaces; remove the namespace`, [...path, 'namespace']);
  if (selector && !namespace && !known) {
    throw new Unconvertible(
      `where to select depends on whether ${kind.kind} has namespaces; add its CustomResourceDefinition to the input`,
      [...path, 'selector'],
    );
  }
  const followsRequest = namespace ? false : known?.namespaced;
  const lookup: LookupSpec = {
    kind: kindName(known?.version === version ? kind : { ...kind, version }),
    ...(namespace && { namespace: escapeTemplate(namespace), inNamespaces: [namespace] }),
    ...(selector && followsRequest && { namespace: '{{ namespace }}' }),
    ...(selector ? { selector: escapeTemplates(selector) } : { name: escapeTemplate(name ?? '') }),
  };
  const message = escapeTemplate(
    `its parameters are missing: no ${kind.kind} ${name ? `is named ${name}` : 'fits the selector'}`,
  );
  return { kind, lookup, followsRequest, isFound: (at) => ({ path: at, exists: true, message }) };
}
