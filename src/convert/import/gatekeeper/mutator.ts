import { z } from 'zod';
import { builtinCatalog } from '../../../k8s/builtins.js';
import { apiVersionOf, kindName } from '../../../k8s/kinds.js';
import type { RuleSpec } from '../../../policy/schema.js';
import { canonical, deepEqual, dig, listAt, own, type Json, type JsonObject } from '../../../util/json.js';
import { literalText, literalValue, parsed, pathStep, Unconvertible, type Conversion } from './conversion.js';
import { isSet } from './draft.js';
import { allOf, anyOf, intersection, listedKinds } from './kinds.js';
import { parseLocation, type LocationStep } from './location.js';
import {
  convertMatch,
  kindSetsOf,
  labelConditions,
  matchSchema,
  systemKindCopies,
  type Target,
} from './match.js';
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
  const place = [...PARAMETERS, 'assign'];
  if (assign.externalData !== undefined)
    throw new Unconvertible('Tallygate calls no external data provider', [...place, 'externalData']);
  if (Object.keys(assign).length !== 1) throw new Unconvertible('needs either value or fromMetadata', place);
  if (!assign.fromMetadata) return literalValue(assign.value as Json);
  return assign.fromMetadata.field === 'name' ? "{{ object.metadata.name ?? '' }}" : "{{ namespace ?? '' }}";
}

function pathTestsOf(
  { parameters: { pathTests = [] } }: Mutator,
  steps: readonly LocationStep[],
): PathTest[] {
  return pathTests.map(({ subPath, condition }, index) => {
    const place = [...PARAMETERS, 'pathTests', index, 'subPath'];
    const tested = parseLocation(subPath, place);
    if (JSON.stringify(tested) !== JSON.stringify(steps.slice(0, tested.length)))
      throw new Unconvertible('must be the start of the location', place);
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
    fresh: value,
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
    const fresh = [...new Map(given.map((value) => [canonical(value), literalValue(value)])).values()];
    return {
      name: operation,
      fresh,
      at: ({ pointer }) => ({
        mutate: { patch: fresh.map((value) => ({ op: 'add', path: `${pointer}/-`, value })) },
      }),
    };
  }
  return {
    name: operation,
    at({ root, fields, pointer }) {
      const list = root + fields.map((field) => `[${JSON.stringify(field)}]`).join('');
      return {
        variables: [{ name: 'kept', cel: `${list}.filter(value, !(value in params.pruned))` }],
        when: [isSet(root + fields.map(pathStep).join(''))],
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
  return {
    name: 'assign',
    mutate: { defaults: { metadata: { [map]: { [literalText(key)]: assignedValue(mutator) } } } },
  };
}

/** Rules see a kind's preferred version, so another is pinned. A policy can pin only one. */
function appliedTo({ applyTo, match }: Mutator): Target {
  if (applyTo.length === 0) throw new Unconvertible('needs applyTo', ['spec']);
  const sets = intersection(kindSetsOf(match), applyTo);
  const targets = listedKinds(sets).map(({ group, kind }) => {
    const entries = applyTo.filter(({ groups, kinds }) => groups.includes(group) && kinds.includes(kind));
    const versions = [...new Set(entries.flatMap((entry) => entry.versions))];
    const isPinned = versions.length === 1 && versions[0] !== builtinCatalog.find({ group, kind })?.version;
    const where = allOf([
      { path: 'object.kind', equals: kind },
      { path: 'object.apiVersion', in: versions.map((version) => apiVersionOf({ group, version })) },
    ]);
    return { name: kindName({ group, kind, version: isPinned ? versions[0] : undefined }), where };
  });
  return { sets, names: targets.map(({ name }) => name), where: [anyOf(targets.map(({ where }) => where))] };
}

export const MUTATOR_KINDS = ['Assign', 'AssignMetadata', 'ModifySet'];

export function convertMutator(kind: string, document: JsonObject): Conversion {
  const mutator = parsed(mutatorSchema, own(document, 'spec'), ['spec']);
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

  const target: Target = kind === 'AssignMetadata' ? { sets: kindSetsOf(mutator.match) } : appliedTo(mutator);
  const { labelSelector, ...match } = mutator.match;
  const where = [...(target.where ?? []), ...labelConditions(labelSelector)];
  const notes: string[] = [];
  return {
    spec: {
      runAt: ['Admission'],
      ...convertMatch(match, { ...target, where, operations: ['CREATE', 'UPDATE'] }, notes),
      params: mutator.parameters.operation === 'prune' ? { pruned: values } : undefined,
      rules: [...rules, ...systemKindCopies(rules, target.sets)],
    },
    notes,
  };
}
