import { NAMESPACE } from '../../../k8s/kinds.js';
import type { MatchSpec, RuleSpec } from '../../../policy/schema.js';
import { dig, objectAt, own, type Json, type JsonObject } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';
import { parsed, type Conversion } from './conversion.js';
import { Draft, isSet } from './draft.js';
import { convertEnforcement, enforcementSchema } from './enforcement.js';
import { allOf, includesKind, intersection, type KindSet } from './kinds.js';
import { librarySpec } from './library.js';
import {
  convertMatch,
  copiesFor,
  kindSetsOf,
  labelConditions,
  matchSchema,
  systemKindCopies,
  type GatekeeperMatch,
} from './match.js';
import type { Recipe } from './recipes/recipe.js';

const SCALED_KINDS = ['Deployment.apps', 'ReplicaSet.apps', 'StatefulSet.apps', 'ReplicationController'];

/** Gatekeeper matches a subresource by the kind of its body; Tallygate, by the kind that owns it. */
function subresourceCopies(rules: readonly RuleSpec[], sets: readonly KindSet[], recipe: Recipe): RuleSpec[] {
  const named = sets.filter(({ kinds }) => kinds);
  const copies = (
    group: string,
    kind: string,
    operation: 'CREATE' | 'UPDATE',
    kinds: string[],
  ): RuleSpec[] =>
    includesKind(named, { group, kind }) && (recipe.operations?.includes(operation) ?? true)
      ? copiesFor(rules, kind.toLowerCase(), { kinds, subresources: [kind.toLowerCase()] })
      : [];
  return [
    ...copies('autoscaling', 'Scale', 'UPDATE', SCALED_KINDS),
    ...copies('policy', 'Eviction', 'CREATE', ['Pod']),
  ];
}

/** Gatekeeper still judges the update that relabels a Namespace out of a namespaceSelector. */
function relabelCopies(
  rules: readonly RuleSpec[],
  sets: readonly KindSet[],
  match: GatekeeperMatch,
): RuleSpec[] {
  const selected = labelConditions(match.namespaceSelector);
  if (selected.length === 0 || !includesKind(sets, NAMESPACE)) return [];
  const update: MatchSpec = { kinds: ['Namespace'], operations: ['UPDATE'] };
  // Reading the old object is what lets it match in place of the new one.
  return copiesFor(rules, 'relabelled', update).map((rule) => ({
    ...rule,
    when: [isSet('oldObject.metadata'), { not: allOf(selected) }, ...(rule.when ?? [])],
  }));
}

function adaptedDraft(kind: string, given: JsonObject, recipe: Recipe): Draft {
  const params = parsed(recipe.parameters, own(given, 'parameters'), ['spec', 'parameters']);
  const draft = new Draft({ ...librarySpec(kind), params: undefined }, { ...(params as JsonObject) });
  const known = Object.keys(recipe.parameters.shape);
  for (const name of Object.keys(objectAt(given, 'parameters')).filter((key) => !known.includes(key)))
    draft.notes.push(`the kind has no parameter "${name}", so it was left out${suggestion(name, known)}`);
  recipe.adapt(draft, params);
  return draft;
}

export function convertConstraint(kind: string, constraint: JsonObject, recipe: Recipe): Conversion {
  const enforcement = parsed(enforcementSchema, own(constraint, 'spec'), ['spec']);
  const match = parsed(matchSchema, dig(constraint, 'spec', 'match'), ['spec', 'match']);
  const { spec, params, notes } = adaptedDraft(kind, objectAt(constraint, 'spec'), recipe);
  const { operations, only = [{}] } = recipe;
  const sets = intersection(kindSetsOf(match), only);
  const judgesUpdates = operations?.includes('UPDATE') ?? true;
  const stated = Object.entries(params).filter((entry): entry is [string, Json] => entry[1] !== undefined);

  const copies = recipe.judgesAnyKind
    ? [
        ...systemKindCopies(spec.rules, sets),
        ...subresourceCopies(spec.rules, sets, recipe),
        ...(judgesUpdates ? relabelCopies(spec.rules, sets, match) : []),
      ]
    : [];
  return {
    spec: {
      description: spec.description,
      ...convertEnforcement(enforcement, recipe.hasCel === true, notes),
      existingViolations: judgesUpdates && spec.rules.some((rule) => rule.require) ? 'Deny' : undefined,
      ...convertMatch(match, { sets, operations }, notes),
      params: stated.length > 0 ? Object.fromEntries(stated) : undefined,
      variables: spec.variables,
      rules: [...spec.rules, ...copies],
    },
    notes,
  };
}
