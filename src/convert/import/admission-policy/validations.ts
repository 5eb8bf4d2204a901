// The body of a ValidatingAdmissionPolicy, which Kyverno has too: as `validate.cel`, and as a ValidatingPolicy.
import { z } from 'zod';
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import type { RuleSpec } from '../../../policy/schema.js';
import type { FieldPath } from '../../../util/errors.js';
import type { JsonObject } from '../../../util/json.js';
import { allOf, isSet } from '../builders/conditions.js';
import { unlessEmpty } from '../builders/policies.js';
import { escapeTemplate } from '../builders/templates.js';
import { Unconvertible } from '../conversion.js';
import { asConjunct, CelTokens, replaceRoot } from './cel-tokens.js';
import { parameterSearch, type ParamKind, type ParamRef } from './parameters.js';
import { Translation } from './translation.js';

/** Variables, and match conditions. */
export const namedExpressionsSchema = z
  .array(z.object({ name: z.string().default(''), expression: z.string().min(1) }))
  .default([]);

export const validationsSchema = z
  .array(
    z.object({
      expression: z.string().min(1),
      message: z.string().optional(),
      messageExpression: z.string().optional(),
    }),
  )
  .default([]);

export type NamedExpressions = z.infer<typeof namedExpressionsSchema>;

export interface ValidationSource {
  readonly matchConditions?: NamedExpressions;
  readonly variables?: NamedExpressions;
  readonly validations: z.infer<typeof validationsSchema>;
  /** For a validation that has none. It is plain text. */
  readonly message?: string;
  readonly paramKind?: ParamKind;
  readonly paramRef?: ParamRef;
  readonly judgesDeletes: boolean;
  /** That of the field which holds the others. */
  readonly path: FieldPath;
  /** For those that are elsewhere, or go by another name. */
  readonly paths?: Partial<Record<'matchConditions' | 'validations' | 'paramRef', FieldPath>>;
  readonly input: readonly JsonObject[];
}

export type ValidationFields = Pick<RuleSpec, 'variables' | 'when' | 'message' | 'forEach'> &
  Required<Pick<RuleSpec, 'require'>>;

/** The API server gives match conditions no Namespace. */
export function withoutNamespaceObject(matchConditions: NamedExpressions, notes: string[]): NamedExpressions {
  if (matchConditions.some(({ expression }) => new CelTokens(expression).reads('namespaceObject')))
    notes.push('namespaceObject is null in matchConditions, and stays so here; use namespaceSelector');
  return matchConditions.map(({ name, expression }) => ({
    name,
    expression: replaceRoot(expression, 'namespaceObject', () => 'dyn(null)'),
  }));
}

/** One condition for all, since any that is false decides even if another is an error, as with CEL's `&&`. */
export function matchConditionsAsOne(
  conditions: NamedExpressions,
  path: FieldPath,
  translation: Translation,
): ConditionSpec[] {
  const parts = conditions.map(({ name, expression }, index) => {
    const text = translation.translate(expression, [...path, index, 'expression']);
    const comment = name && `// ${name.replace(/\s+/g, ' ')}\n`;
    return comment + (conditions.length > 1 ? asConjunct(text) : text);
  });
  return parts.length > 0 ? [{ cel: parts.join(' &&\n') }] : [];
}

/** A name for the element that no loop of the author's hides. */
function elementName({ matchConditions = [], variables = [], validations }: ValidationSource): string {
  const texts = [...matchConditions, ...variables, ...validations].flatMap((one) => Object.values(one));
  const used = new Set(
    texts.map((text) => new CelTokens(text)).flatMap((one) => one.positions.map((at) => one.at(at))),
  );
  let name = 'param';
  while (used.has(name)) name += '_';
  return name;
}

/** Has `params` read the parameter objects. `found` is the condition that there is one, if their absence is a violation. */
function bindParameters(
  source: ValidationSource,
  translation: Translation,
): { forEach?: RuleSpec['forEach']; guard?: ConditionSpec; found?: ConditionSpec } {
  const { paramKind, paramRef, input, path, paths } = source;
  if (!paramKind) return {};
  if (!paramRef) {
    translation.redirect('params', () => translation.declare('params', { cel: 'null' }));
    return {};
  }
  const search = parameterSearch(paramKind, paramRef, input, paths?.paramRef ?? [...path, 'paramRef']);
  const params = translation.declare('params', { lookup: search.lookup });
  const isNeeded = paramRef.parameterNotFoundAction === 'Deny';
  if (!paramRef.selector) {
    translation.redirect('params', () => params);
    return isNeeded ? { found: search.isFound(params) } : { guard: isSet(params) };
  }
  const as = (translation.element = elementName(source));
  translation.redirect('params', () => as);
  if (!isNeeded) return { forEach: { path: `${params}[*]`, as } };
  const list = translation.declare('paramsOrNull', { cel: `size(${params}) > 0 ? ${params} : [null]` });
  return { forEach: { path: `${list}[*]`, as }, found: search.isFound(as) };
}

/**
 * A `require` rule's fields. The rule needs `existingViolations: Deny` to judge every UPDATE, as its source does.
 * Throws `Unconvertible`.
 */
export function convertValidations(
  source: ValidationSource,
  translation = new Translation(source.variables ?? []),
): ValidationFields {
  const { path, paths } = source;
  const validationsAt = paths?.validations ?? [...path, 'validations'];
  if (source.validations.length === 0) throw new Unconvertible('there is nothing to validate', validationsAt);
  if (source.judgesDeletes) translation.expectDeletes();
  const { forEach, guard, found } = bindParameters(source, translation);
  translation.translateVariables([...path, 'variables']);
  const conditionsAt = paths?.matchConditions ?? [...path, 'matchConditions'];
  const matches = matchConditionsAsOne(source.matchConditions ?? [], conditionsAt, translation);

  const validations = source.validations.map(
    ({ expression, message, messageExpression }, index): ConditionSpec => {
      const cel = translation.translate(expression, [...validationsAt, index, 'expression']);
      if (!messageExpression?.trim())
        return { cel, ...(message?.trim() && { message: escapeTemplate(message.trim()) }) };
      const computed = translation.translate(messageExpression, [
        ...validationsAt,
        index,
        'messageExpression',
      ]);
      const plain = (message ?? source.message)?.trim();
      const otherwise = plain ? ` ?? '${plain.replace(/['\\]/g, '\\$&')}'` : '';
      return { cel, message: `{{ ${translation.declare('message', { cel: computed })}${otherwise} }}` };
    },
  );
  // Missing parameters are a violation whatever the match conditions would have said.
  const when =
    found && matches.length > 0 ? [{ any: [{ path: found.path, exists: false }, allOf(matches)] }] : matches;
  return {
    variables: unlessEmpty(translation.variables),
    forEach,
    when: unlessEmpty([...(guard ? [guard] : []), ...when]),
    require: [...(found ? [found] : []), ...validations],
    message: source.message ? escapeTemplate(source.message) : undefined,
  };
}
