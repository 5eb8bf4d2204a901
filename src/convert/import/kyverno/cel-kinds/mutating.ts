import { z } from 'zod';
import type { Workload } from '../../../../k8s/workloads.js';
import type { MatchSpec, RuleSpec } from '../../../../policy/schema.js';
import { grouped } from '../../../../util/iterables.js';
import { own, type JsonObject } from '../../../../util/json.js';
import { CelTokens, replaceRoot } from '../../admission-policy/cel-tokens.js';
import { judgesNamespaces } from '../../admission-policy/match-resources.js';
import { forEachMatch } from '../../admission-policy/policy-layout.js';
import { Translation, type Dialect } from '../../admission-policy/translation.js';
import { matchConditionsAsOne } from '../../admission-policy/validations.js';
import { unlessEmpty } from '../../builders/policies.js';
import { parseField, Unconvertible, type Conversion } from '../../conversion.js';
import { controllersFor, readingTemplates } from './autogen.js';
import { convertApplyConfiguration, convertJsonPatch } from './mutations.js';
import { celPolicySchema, SourcePolicy } from './source-policy.js';

const body = z.object({ expression: z.string().min(1) });
const schema = celPolicySchema.extend({
  mutations: z
    .array(
      z.discriminatedUnion('patchType', [
        z.object({ patchType: z.literal('ApplyConfiguration'), applyConfiguration: body }),
        z.object({ patchType: z.literal('JSONPatch'), jsonPatch: body }),
      ]),
    )
    .min(1),
  targetMatchConstraints: z.record(z.string(), z.unknown()).default({}),
});
type Spec = z.infer<typeof schema>;

const EXISTING = 'Tallygate changes only the object of a request, and never one that is stored';

const moves = (field: string, inner: string): boolean =>
  field === 'spec' || (field === 'metadata' && ['labels', 'annotations'].includes(inner));

const expressionOf = (mutation: Spec['mutations'][number]): string =>
  (mutation.patchType === 'JSONPatch' ? mutation.jsonPatch : mutation.applyConfiguration).expression;

function variablesReadBy(expressions: readonly string[], { variables }: Spec): Set<string> {
  const names = (expression: string): string[] => {
    const tokens = new CelTokens(expression);
    return tokens.positions.filter((at) => tokens.isRoot(at, 'variables')).map((at) => tokens.at(at + 2));
  };
  const read = new Set(expressions.flatMap(names));
  for (const { name, expression } of variables.toReversed())
    if (read.has(name)) for (const inner of names(expression)) read.add(inner);
  return read;
}

/**
 * Kyverno evaluates its conditions, and each variable, once for all mutations. Each of these becomes a rule, which sees
 * the result so far, so what several of them read must read the object as it was sent.
 */
function evaluatedOnce(spec: Spec): (field: unknown, index: unknown) => boolean {
  const conditions = spec.matchConditions.map(({ expression }) => expression);
  const readers = spec.mutations.map((mutation) =>
    variablesReadBy([...conditions, expressionOf(mutation)], spec),
  );
  const isShared = (name = ''): boolean => readers.filter((read) => read.has(name)).length > 1;
  return (field, index) =>
    field === 'matchConditions'
      ? readers.length > 1
      : field === 'variables' && isShared(spec.variables[Number(index)]?.name);
}

function dialectOf(spec: Spec, source: SourcePolicy, controllers: readonly Workload[]): Dialect {
  const isOnce = evaluatedOnce(spec);
  return (written, path, translation) => {
    const [, field, index, type] = path;
    const expression = isOnce(field, index)
      ? replaceRoot(written, 'object', () => 'request.object')
      : written;
    if (expression !== written)
      source.notes.push(
        'what several mutations share reads request.object, which lacks the changes of other policies',
      );
    const isMoved = field === 'matchConditions' || type === 'applyConfiguration';
    return source.dialect(
      readingTemplates(expression, isMoved ? controllers : [], moves, translation),
      path,
      translation,
    );
  };
}

function refuseExisting({ targetMatchConstraints, evaluation }: Spec): Unconvertible[] {
  if (Object.keys(targetMatchConstraints).length > 0)
    throw new Unconvertible(EXISTING, ['spec', 'targetMatchConstraints']);
  if (!evaluation.admission.enabled) throw new Unconvertible(EXISTING, ['spec', 'evaluation', 'admission']);
  return evaluation.mutateExisting.enabled
    ? [new Unconvertible(EXISTING, ['spec', 'evaluation', 'mutateExisting'])]
    : [];
}

/** A DELETE has no object to change. */
const withoutDeletes = (matches: readonly MatchSpec[]): MatchSpec[] =>
  matches
    .map((match) => ({
      ...match,
      operations: match.operations?.filter((one) => one !== 'DELETE'),
      followScale: undefined,
    }))
    .filter(({ operations }) => operations?.length);

export function convertMutatingPolicy(object: JsonObject, input: readonly JsonObject[]): Conversion {
  const spec = parseField(schema, own(object, 'spec'), ['spec']);
  const refused = refuseExisting(spec);
  const source = new SourcePolicy(object, spec, input);
  const controllers = controllersFor(
    spec.matchConstraints,
    spec.autogen?.podControllers?.controllers,
    source.notes,
  );
  const translation = new Translation(spec.variables, dialectOf(spec, source, controllers));
  if (judgesNamespaces(source.matches())) translation.expectNamespaces();
  translation.translateVariables(['spec', 'variables']);
  const conditions = matchConditionsAsOne(spec.matchConditions, ['spec', 'matchConditions'], translation);

  const rules = spec.mutations.flatMap((mutation, index): RuleSpec[] => {
    const isPatch = mutation.patchType === 'JSONPatch';
    const path = ['spec', 'mutations', index, isPatch ? 'jsonPatch' : 'applyConfiguration', 'expression'];
    const converted = (isPatch ? convertJsonPatch : convertApplyConfiguration)(
      expressionOf(mutation),
      path,
      translation,
    );
    const name = spec.mutations.length > 1 ? `mutation-${index + 1}` : 'mutation';
    const rulesFor = (
      suffix: string,
      matches: readonly MatchSpec[],
      templateAt: readonly string[] = [],
    ): RuleSpec[] => {
      const when = unlessEmpty([...conditions, ...converted.when]);
      const rule = { name: name + suffix, when, mutate: converted.at(templateAt) };
      return forEachMatch([rule], withoutDeletes(matches));
    };
    if (isPatch && controllers.length > 0)
      source.notes.push(
        'as in Kyverno, its JSON patches are applied to pod controllers with their paths unchanged; if they are for pods, leave only Pod in kinds',
      );
    if (isPatch) return rulesFor('', source.matches(controllers));
    return [
      ...rulesFor('', source.matches()),
      ...grouped(controllers, ({ templateAt }) => templateAt.join()).flatMap((alike) =>
        rulesFor(
          alike[0].kind === 'CronJob' ? '-cronjobs' : '-controllers',
          source.matches(alike, 'alone'),
          alike[0].templateAt,
        ),
      ),
    ];
  });
  if (rules.length === 0) throw new Unconvertible("a DELETE can't be mutated", ['spec', 'matchConstraints']);
  source.notes.push(...translation.notes);
  if (spec.evaluation.useServerSideApply)
    source.notes.push(
      'a list of objects that has no merge key, such as tolerations, is added to, where Kyverno replaces it',
    );
  const all = rules.map((rule) => ({ ...rule, variables: unlessEmpty(translation.variables) }));
  return { ...source.conversion({ runAt: ['Admission'], rules: all }), refused };
}
