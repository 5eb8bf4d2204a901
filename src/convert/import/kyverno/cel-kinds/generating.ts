import { z } from 'zod';
import type { RuleSpec } from '../../../../policy/schema.js';
import type { FieldPath } from '../../../../util/errors.js';
import { isObject, objectAt, own, type Json, type JsonObject } from '../../../../util/json.js';
import { kindOf } from '../../../../k8s/kinds.js';
import { CelTokens, editCel } from '../../admission-policy/cel-tokens.js';
import { forEachMatch } from '../../admission-policy/policy-layout.js';
import { Translation } from '../../admission-policy/translation.js';
import { matchConditionsAsOne } from '../../admission-policy/validations.js';
import { unlessEmpty } from '../../builders/policies.js';
import { parseField, Unconvertible, type Conversion } from '../../conversion.js';
import { kindsInInput } from '../../input-kinds.js';
import { Companions } from './companions.js';
import { confinementOf } from './dialect.js';
import { celPolicySchema, SourcePolicy } from './source-policy.js';

const schema = celPolicySchema.extend({
  generate: z
    .array(z.object({ expression: z.string('only an expression is converted, and no template').min(1) }))
    .min(1),
});

/** A `generate` rule follows stored objects, which tell only this much of their request. */
function withoutRequest(expression: string, path: FieldPath): string {
  const text = editCel(expression, (tokens, at) => {
    const field = tokens.isRoot(at, 'request') ? tokens.at(at + 2) : '';
    if (field === 'object') return { span: [at, at + 2], text: 'object' };
    return field === 'namespace' || field === 'name'
      ? { span: [at, at], text: 'object.metadata' }
      : undefined;
  });
  const root = ['request', 'oldObject'].find((name) => new CelTokens(text).reads(name));
  if (root) throw new Unconvertible(`generate follows stored objects, so it can't read ${root}`, path);
  return text;
}

export function convertGeneratingPolicy(object: JsonObject, input: readonly JsonObject[]): Conversion {
  const spec = parseField(schema, own(object, 'spec'), ['spec']);
  const source = new SourcePolicy(object, spec, input);
  const matches = source.matches().map(({ kinds, subresources, operations, where }) => {
    if (subresources || !operations?.includes('CREATE') || operations.includes('DELETE'))
      throw new Unconvertible('generate follows objects from their creation, and no other event', [
        'spec',
        'matchConstraints',
      ]);
    return { kinds, where };
  });
  const translation = new Translation(spec.variables, (expression, path, self) =>
    source.dialect(withoutRequest(expression, path), path, self),
  );
  translation.translateVariables(['spec', 'variables']);
  const when = unlessEmpty(
    matchConditionsAsOne(spec.matchConditions, ['spec', 'matchConditions'], translation),
  );

  const catalog = kindsInInput(input);
  const made = spec.generate.flatMap(({ expression }, index) => {
    const path = ['spec', 'generate', index, 'expression'];
    const tokens = new CelTokens(expression);
    const isApply =
      tokens.has(0, 'generator', '.') &&
      /^[Aa]pply$/.test(tokens.at(2)) &&
      tokens.partner(3) === tokens.whole[1];
    const [objects, namespace] = (isApply ? tokens.items(3) : [])
      .map((span) => translation.translate(tokens.text(span), path))
      .reverse();
    if (objects === undefined)
      throw new Unconvertible(
        'only a single call of generator.Apply is converted; put conditions in matchConditions',
        path,
      );
    const companions = new Companions(translation, catalog, path);
    const target =
      namespace === undefined ? confinementOf(object) : companions.template(namespace, 'targetNamespace');
    return companions.listedBy(objects).map((one): Record<string, Json> => {
      const { group, kind } = kindOf(one);
      const isNamespaced = catalog.find({ group, kind })?.namespaced !== false && target !== '';
      if (!isObject(one.metadata)) throw new Unconvertible("write the object's metadata as a map", path);
      return {
        ...one,
        metadata: { ...objectAt(one, 'metadata'), namespace: isNamespaced ? target : undefined },
      };
    });
  });

  const { synchronize, generateExisting, orphanDownstreamOnPolicyDelete: orphan } = spec.evaluation;
  if (!generateExisting.enabled)
    source.notes.push('objects are generated for the triggers that exist already, too');
  source.notes.push(
    'an object that Kyverno made is left alone, and counts as a conflict until it is deleted',
    ...translation.notes,
  );
  const rules = made.map((one): RuleSpec => ({
    name: kindOf(one).kind.toLowerCase(),
    variables: unlessEmpty(translation.variables),
    when,
    generate: {
      object: one,
      ...(synchronize.enabled ? orphan.enabled && { whenRuleRemoved: 'Retain' } : { synchronize: false }),
    },
  }));
  return source.conversion({ rules: forEachMatch(rules, matches) });
}
