// A ConstraintTemplate's code for the engine K8sNativeValidation: the body of a ValidatingAdmissionPolicy, in which
// `params` is the Constraint, and Gatekeeper has declared `variables.params` and `variables.anyObject`.
import { z } from 'zod';
import type { PolicySpec, RuleSpec } from '../../../../policy/schema.js';
import type { FieldPath } from '../../../../util/errors.js';
import { listAt, type JsonObject } from '../../../../util/json.js';
import { CelTokens, editCel, type CelEdit, type TokenSpan } from '../../admission-policy/cel-tokens.js';
import { Translation, type Dialect } from '../../admission-policy/translation.js';
import {
  convertValidations,
  namedExpressionsSchema,
  validationsSchema,
  withoutNamespaceObject,
} from '../../admission-policy/validations.js';
import { requireRule } from '../../builders/rules.js';
import { parseField, Unconvertible } from '../../conversion.js';

const sourceSchema = z.object({
  variables: namedExpressionsSchema,
  // Gatekeeper reads this list from the singular, unlike Kubernetes.
  matchCondition: namedExpressionsSchema,
  validations: validationsSchema,
  failurePolicy: z.enum(['Fail', 'Ignore']).optional(),
});
type CelSource = z.infer<typeof sourceSchema>;

export interface CelTemplate {
  readonly variables: PolicySpec['variables'];
  readonly rules: RuleSpec[];
  readonly notes: string[];
  /** Unset for `Fail`, which is a policy's default too. */
  readonly failurePolicy?: PolicySpec['failurePolicy'];
}

const GIVEN_VARIABLES = ['params', 'anyObject'];
const RESERVED_PREFIX = 'gatekeeper_internal_';
const FAILED = 'failed expression';

interface Selection {
  readonly field: string;
  readonly isOptional: boolean;
  readonly last: number;
}

/** The field that is selected after this token, as `.field`, `.?field`, `['field']` or `[?'field']`. */
function selectionAfter(tokens: CelTokens, at: number): Selection | undefined {
  if (tokens.isField(at + 2)) {
    const isCall = tokens.has(at + 3, '(');
    return isCall
      ? undefined
      : { field: tokens.at(at + 2), isOptional: tokens.has(at + 1, '.?'), last: at + 2 };
  }
  if (!tokens.has(at + 1, '[')) return undefined;
  const isOptional = tokens.has(at + 2, '?');
  const last = tokens.partner(at + 1);
  const field = tokens.string([at + (isOptional ? 3 : 2), last - 1]);
  return field === undefined ? undefined : { field, isOptional, last };
}

/** The call of `has` whose whole argument is this span. */
const presenceTest = (tokens: CelTokens, [first, last]: TokenSpan): TokenSpan | undefined =>
  tokens.has(first - 2, 'has', '(') && tokens.has(last + 1, ')') ? [first - 2, last + 1] : undefined;

/** `canBeDelete`: the template tells a DELETE from other requests, and so expects `object` to be null on one. */
function gatekeeperDialect(hasParameters: boolean, canBeDelete: boolean): Dialect {
  return (expression, path, translation) => {
    /** One of Tallygate's roots, by way of a variable if a loop of the author's has taken its name. */
    const root = (tokens: CelTokens, name: string, variable: string): string =>
      tokens.positions.some((at) => tokens.at(at) === name && tokens.binderOf(at) !== undefined)
        ? translation.declare(variable, { cel: name })
        : name;

    const givenValue = (tokens: CelTokens, name: string): string => {
      if (name === 'anyObject') return root(tokens, 'object', name);
      // They are null in Gatekeeper, while a policy without params has an empty map.
      if (!hasParameters) return translation.declare(name, { cel: 'size(params) > 0 ? params : null' });
      return root(tokens, 'params', name);
    };

    const givenVariable = (tokens: CelTokens, at: number): CelEdit | undefined => {
      const selected = selectionAfter(tokens, at);
      if (!selected || !GIVEN_VARIABLES.includes(selected.field)) return undefined;
      const span: TokenSpan = [at, selected.last];
      const test = presenceTest(tokens, span);
      if (test) return { span: test, text: 'true' };
      const value = givenValue(tokens, selected.field);
      return { span, text: selected.isOptional ? `optional.of(${value})` : value };
    };

    const constraint = (tokens: CelTokens, at: number): CelEdit => {
      const spec = selectionAfter(tokens, at);
      const inner = spec?.field === 'spec' ? selectionAfter(tokens, spec.last) : undefined;
      const specTest = spec?.field === 'spec' ? presenceTest(tokens, [at, spec.last]) : undefined;
      if (specTest) return { span: specTest, text: 'true' };
      if (!spec || inner?.field !== 'parameters')
        throw new Unconvertible(
          'of the Constraint, only params.spec.parameters can be read; move the value there',
          path,
        );
      const span: TokenSpan = [at, inner.last];
      const isSet = hasParameters ? 'true' : '(size(params) > 0)';
      const test = presenceTest(tokens, span);
      if (test) return { span: test, text: isSet };
      if (!spec.isOptional && !inner.isOptional) return { span, text: 'params' };
      return { span, text: `optional.${hasParameters ? 'of' : 'ofNonZeroValue'}(params)` };
    };

    return editCel(expression, (tokens, at) => {
      if (tokens.isRoot(at, 'variables')) return givenVariable(tokens, at);
      if (tokens.isRoot(at, 'params')) return constraint(tokens, at);
      return canBeDelete && tokens.isRoot(at, 'object')
        ? { span: [at, at], text: translation.newObject() }
        : undefined;
    });
  };
}

const expressionsIn = ({ variables, matchCondition, validations }: CelSource): CelTokens[] =>
  [...variables, ...matchCondition, ...validations].map(({ expression }) => new CelTokens(expression));

/** Where it doesn't, `object` stays as it is: a rule that asks for the operation is left out of audits. */
const expectsDeletes = (tokens: CelTokens): boolean =>
  tokens.positions.some(
    (at) =>
      tokens.string([at, at]) === 'DELETE' ||
      (tokens.isRoot(at, 'object') && [at - 2, at + 2].some((other) => tokens.has(other, 'null'))),
  );

function refuseReservedNames({ variables }: CelSource, path: FieldPath): void {
  for (const [index, { name }] of variables.entries())
    if (GIVEN_VARIABLES.includes(name) || name.startsWith(RESERVED_PREFIX))
      throw new Unconvertible(`Gatekeeper reserves the name ${name}; rename the variable`, [
        ...path,
        'variables',
        index,
        'name',
      ]);
}

/**
 * `path` is that of `source`, and `parameters` are to be the policy's `params`. The policy needs
 * `existingViolations: Deny` to judge every UPDATE. Throws `Unconvertible`.
 */
export function convertCelTemplate(
  source: JsonObject,
  path: FieldPath,
  parameters: JsonObject | undefined,
): CelTemplate {
  const spec = parseField(sourceSchema, source, path);
  refuseReservedNames(spec, path);
  const expressions = expressionsIn(spec);
  const notes: string[] = [];
  if (listAt(source, 'matchConditions').length > 0)
    notes.push(
      "its template's matchConditions are left out, as in Gatekeeper, which reads only the field matchCondition; rename it to have them apply",
    );
  if (expressions.some((tokens) => tokens.reads('request') || tokens.reads('oldObject')))
    notes.push("an audit skips the rules that read request or oldObject, while Gatekeeper's runs them");

  const dialect = gatekeeperDialect(parameters !== undefined, expressions.some(expectsDeletes));
  const translation = new Translation(spec.variables, dialect);
  translation.expectNamespaces();
  const { variables, when, require } = convertValidations(
    {
      variables: spec.variables,
      matchConditions: withoutNamespaceObject(spec.matchCondition, notes),
      validations: spec.validations.map((one) => {
        const unworded = one.messageExpression?.trim() ? FAILED : `${FAILED}: ${one.expression.trim()}`;
        return { ...one, message: one.message?.trim() ? one.message : unworded };
      }),
      judgesDeletes: false,
      path,
      paths: { matchConditions: [...path, 'matchCondition'] },
      input: [],
    },
    translation,
  );
  // An error ends a rule, and Gatekeeper goes on to the next validation.
  const rules = require.map((condition, index) =>
    requireRule(require.length > 1 ? `validation-${index + 1}` : 'validation', {
      when,
      require: [condition],
    }),
  );
  return { variables, rules, notes, ...(spec.failurePolicy === 'Ignore' && { failurePolicy: 'Ignore' }) };
}
