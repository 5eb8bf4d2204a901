import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { builtinCatalog } from '../../../k8s/builtins.js';
import { apiVersionOf, kindName } from '../../../k8s/kinds.js';
import { parseSelector } from '../../../k8s/selector.js';
import type { RuleSpec } from '../../../policy/schema.js';
import { canonical, deepEqual, dig, listAt, own, type Json, type JsonObject } from '../../../util/json.js';
import { binary, cel, doubleQuoted, macro, not, raw } from '../../cel-printer.js';
import { allOf, anyOf, isEqualTo, isOneOf, isSet, labelConditions } from '../builders/conditions.js';
import { fieldStep } from '../builders/paths.js';
import { mutateRule } from '../builders/rules.js';
import { escapeTemplate, escapeTemplates } from '../builders/templates.js';
import { parseField, Unconvertible, type Conversion } from '../conversion.js';
import { systemKindCopies } from './copies.js';
import { intersection, listedKinds } from './kinds.js';
import { KIND_ANNOTATION } from './library.js';
import { parseLocation, type LocationStep } from './location.js';
import { convertMatch, kindSetsOf, matchSchema, type AppliesTo } from './match.js';
import { mutationRules, type Edit, type PathTest } from './mutation-rules.js';

const names = z.array(z.string().regex(/^[\w.-]*$/, 'must be a name, with no wildcard')).min(1);

const mutatorSchema = z.object({
  applyTo: z.array(z.strictObject({ groups: names, versions: names, kinds: names })).default([]),
  match: matchSchema.default({}),
  location: z.string(),
  parameters: z
    .strictObject({
      assign: z
        .strictObject({
          value: z.unknown(),
          fromMetadata: z.strictObject({ field: z.enum(['name', 'namespace']) }),
          externalData: z.unknown(),
        })
        .partial(),
      pathTests: z.array(z.object({ subPath: z.string(), condition: z.enum(['MustExist', 'MustNotExist']) })),
      operation: z.enum(['merge', 'prune']),
      values: z.strictObject({ fromList: z.array(z.unknown()).min(1) }),
    })
    .partial(),
});
type Mutator = z.infer<typeof mutatorSchema>;

const LOCATION = ['spec', 'location'];
const PARAMETERS = ['spec', 'parameters'];

function assignedValue({ parameters: { assign = {} } }: Mutator): Json {
  const path = [...PARAMETERS, 'assign'];
  if (assign.externalData !== undefined)
    throw new Unconvertible('Tallygate calls no external data provider', [...path, 'externalData']);
  if (Object.keys(assign).length !== 1) throw new Unconvertible('needs either value or fromMetadata', path);
  if (!assign.fromMetadata) return escapeTemplates(assign.value as Json);
  return assign.fromMetadata.field === 'name' ? "{{ object.metadata.name ?? '' }}" : "{{ namespace ?? '' }}";
}

function pathTestsOf(
  { parameters: { pathTests = [] } }: Mutator,
  steps: readonly LocationStep[],
): PathTest[] {
  return pathTests.map(({ subPath, condition }, index) => {
    const path = [...PARAMETERS, 'pathTests', index, 'subPath'];
    const tested = parseLocation(subPath, path);
    if (!isDeepStrictEqual(tested, steps.slice(0, tested.length)))
      throw new Unconvertible('must be the start of the location', path);
    return { depth: tested.length, exists: condition === 'MustExist' };
  });
}

function assignment(mutator: Mutator, steps: readonly LocationStep[]): Edit {
  const value = assignedValue(mutator);
  const last = steps.at(-1);
  if (typeof last === 'object') {
    const given = own(mutator.parameters.assign?.value as Json, last.key);
    if (last.value === undefined || !deepEqual(given, last.value))
      throw new Unconvertible(
        `a location that ends in a list item must name the ${last.key} that its value has`,
        LOCATION,
      );
  }
  return {
    name: 'assign',
    initial: value,
    at: ({ pointer }) => ({ mutate: { patch: [{ op: 'add', path: pointer, value }] } }),
  };
}

function setEdit(
  { parameters: { operation = 'merge' } }: Mutator,
  given: readonly Json[],
  steps: readonly LocationStep[],
): Edit {
  if (given.length === 0) throw new Unconvertible('needs values.fromList', PARAMETERS);
  if (typeof steps.at(-1) === 'object')
    throw new Unconvertible('must end in a list, not in an item of one', LOCATION);
  if (operation === 'merge') {
    const initial = [...new Map(given.map((value) => [canonical(value), escapeTemplates(value)])).values()];
    return {
      name: operation,
      initial,
      at: ({ pointer }) => ({
        mutate: { patch: initial.map((value) => ({ op: 'add', path: `${pointer}/-`, value })) },
      }),
    };
  }
  return {
    name: operation,
    at({ root, fields, pointer }) {
      const list = fields.reduce((parent, field) => cel`${parent}[${doubleQuoted(field)}]`, raw(root));
      const isPruned = binary(raw('value'), 'in', raw('params.pruned'));
      return {
        variables: [{ name: 'kept', cel: macro(list, 'filter', 'value', not(isPruned)).text }],
        when: [isSet(root + fields.map(fieldStep).join(''))],
        mutate: { patch: [{ op: 'replace', path: pointer, value: '{{ variables.kept }}' }] },
      };
    },
  };
}

function metadataRule(mutator: Mutator, [root, map, key, more]: readonly LocationStep[]): RuleSpec {
  if (
    root !== 'metadata' ||
    (map !== 'labels' && map !== 'annotations') ||
    typeof key !== 'string' ||
    more !== undefined
  )
    throw new Unconvertible('must be one label or one annotation', LOCATION);
  return mutateRule('assign', {
    mutate: { defaults: { metadata: { [map]: { [escapeTemplate(key)]: assignedValue(mutator) } } } },
  });
}

/** A rule sees a kind's preferred version unless the kind's name gives another, and a name can give only one. */
function appliedTo({ applyTo, match }: Mutator): AppliesTo {
  if (applyTo.length === 0) throw new Unconvertible('needs applyTo', ['spec']);
  const sets = intersection(kindSetsOf(match), applyTo);
  const targets = listedKinds(sets).map(({ group, kind }) => {
    const entries = applyTo.filter(({ groups, kinds }) => groups.includes(group) && kinds.includes(kind));
    const versions = [...new Set(entries.flatMap((entry) => entry.versions))];
    const isPinned = versions.length === 1 && versions[0] !== builtinCatalog.find({ group, kind })?.version;
    const where = allOf([
      isEqualTo('object.kind', kind),
      isOneOf(
        'object.apiVersion',
        versions.map((version) => apiVersionOf({ group, version })),
      ),
    ]);
    return { name: kindName({ group, kind, version: isPinned ? versions[0] : undefined }), where };
  });
  return { sets, names: targets.map(({ name }) => name), where: [anyOf(targets.map(({ where }) => where))] };
}

export const MUTATOR_KINDS = ['Assign', 'AssignMetadata', 'ModifySet'];

export function convertMutator(kind: string, document: JsonObject): Conversion {
  const mutator = parseField(mutatorSchema, own(document, 'spec'), ['spec']);
  const steps = parseLocation(mutator.location, LOCATION);
  const values = listAt(dig(document, ...PARAMETERS), 'values', 'fromList');
  const rules =
    kind === 'AssignMetadata'
      ? [metadataRule(mutator, steps)]
      : mutationRules(
          steps,
          pathTestsOf(mutator, steps),
          kind === 'Assign' ? assignment(mutator, steps) : setEdit(mutator, values, steps),
        );
  if (rules.length === 0)
    throw new Unconvertible('no object can pass these tests', [...PARAMETERS, 'pathTests']);

  const target: AppliesTo =
    kind === 'AssignMetadata' ? { sets: kindSetsOf(mutator.match) } : appliedTo(mutator);
  const { labelSelector, ...match } = mutator.match;
  const where = [...(target.where ?? []), ...labelConditions(parseSelector(labelSelector ?? {}))];
  const notes: string[] = [];
  return {
    annotations: { [KIND_ANNOTATION]: kind },
    spec: {
      runAt: ['Admission'],
      ...convertMatch(match, { ...target, where, operations: ['CREATE', 'UPDATE'] }, notes),
      params: mutator.parameters.operation === 'prune' ? { pruned: values } : undefined,
      rules: [...rules, ...systemKindCopies(rules, target.sets)],
    },
    notes,
  };
}
