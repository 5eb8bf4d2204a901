import { z } from 'zod';
import { kindOf } from '../../../../k8s/kinds.js';
import { nameOf } from '../../../../k8s/kube-object.js';
import { own, type JsonObject } from '../../../../util/json.js';
import { literal } from '../../../cel-printer.js';
import { asConjunct, CelTokens } from '../../admission-policy/cel-tokens.js';
import { Translation } from '../../admission-policy/translation.js';
import { matchConditionsAsOne, namedExpressionsSchema } from '../../admission-policy/validations.js';
import { parseField, Unconvertible, type ExceptionConversion, type Skipped } from '../../conversion.js';
import { kyvernoDialect } from './dialect.js';

const exceptionSchema = z.object({
  policyRefs: z.array(z.object({ name: z.string().min(1), kind: z.string().min(1) })).min(1),
  matchConditions: namedExpressionsSchema,
  images: z.array(z.string()).default([]),
  allowedValues: z.array(z.string()).default([]),
  expiresAt: z.iso.datetime({ offset: true }).optional(),
});
type Exception = z.infer<typeof exceptionSchema>;

const refersTo = ({ name, kind }: Exception['policyRefs'][number], policy: JsonObject): boolean =>
  kindOf(policy).group === 'policies.kyverno.io' && kindOf(policy).kind === kind && nameOf(policy) === name;

/** A policy's `exceptions` as an expression: the images and values of those of its exceptions that fit the request. */
export function allowancesFor(policy: JsonObject, input: readonly JsonObject[]): string {
  const exceptions = input
    .filter((one) => kindOf(one).group === 'policies.kyverno.io' && kindOf(one).kind === 'PolicyException')
    .flatMap((one) => exceptionSchema.safeParse(own(one, 'spec')).data ?? [])
    .filter(({ policyRefs }) => policyRefs.some((ref) => refersTo(ref, policy)));
  const union = (field: 'images' | 'allowedValues'): string =>
    exceptions
      .filter((exception) => exception[field].length > 0)
      .map(({ matchConditions, expiresAt, [field]: values }) => {
        const tests = matchConditions.map(({ expression }) => asConjunct(expression.trim()));
        if (expiresAt) tests.unshift(`now < timestamp(${literal(expiresAt).text})`);
        return tests.length > 0
          ? `(${tests.join(' && ')} ? ${literal(values).text} : [])`
          : literal(values).text;
      })
      .join(' + ') || '[]';
  return `{\n  'allowedImages': ${union('images')},\n  'allowedValues': ${union('allowedValues')}\n}`;
}

export function convertCelException(
  object: JsonObject,
  input: readonly JsonObject[],
): ExceptionConversion | Skipped {
  const { policyRefs, matchConditions, images, allowedValues, expiresAt } = parseField(
    exceptionSchema,
    own(object, 'spec'),
    ['spec'],
  );
  const missing = (index: number, why: string): Unconvertible =>
    new Unconvertible(`the policy that it is for ${why}`, ['spec', 'policyRefs', index]);
  const absent = policyRefs.findIndex((ref) => !input.some((one) => refersTo(ref, one)));
  if (absent >= 0) throw missing(absent, 'is not among the input; import them together');
  if (images.length + allowedValues.length > 0)
    return { skippedBecause: 'its images and values are written into the policies that read exceptions' };

  const path = ['spec', 'matchConditions'];
  const translation = new Translation([], kyvernoDialect('', input));
  const where = matchConditionsAsOne(matchConditions, path, translation);
  if (translation.variables.length > 0)
    throw new Unconvertible("a GateException can't look up other objects", path);
  // Kyverno's `object` is null on a DELETE, so conditions that read it except none.
  const readsObject = matchConditions.some(({ expression }) => new CelTokens(expression).reads('object'));
  return {
    notes: translation.notes,
    exception: (policies) => ({
      policies: policyRefs.flatMap((ref, index) => {
        const found = policies.filter(({ source }) => refersTo(ref, source));
        if (found.length === 0) throw missing(index, 'was not converted');
        return found.map(({ name }) => ({ name }));
      }),
      match:
        where.length > 0
          ? { ...(readsObject && { operations: ['CREATE', 'UPDATE', 'CONNECT'] }), where }
          : { kinds: ['*'] },
      expires: expiresAt,
    }),
  };
}
