import { NAMESPACE } from '../../../k8s/kinds.js';
import { parseSelector } from '../../../k8s/selector.js';
import type { MatchSpec, RuleSpec } from '../../../policy/schema.js';
import { dig, objectAt, own, type JsonObject } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';
import { allOf, isSet, labelConditions } from '../builders/conditions.js';
import { policyParams } from '../builders/policies.js';
import { copiesFor, onlyWhen } from '../builders/rules.js';
import { parseField, type Conversion } from '../conversion.js';
import { PolicyDraft } from './draft.js';
import { convertEnforcement, enforcementSchema } from './enforcement.js';
import { includesKind, intersection, type KindSet } from './kinds.js';
import { KIND_ANNOTATION, librarySpec } from './library.js';
import { convertMatch, kindSetsOf, matchSchema, systemKindCopies, type GatekeeperMatch } from './match.js';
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
  const selected = labelConditions(parseSelector(match.namespaceSelector ?? {}));
  if (selected.length === 0 || !includesKind(sets, NAMESPACE)) return [];
  const update: MatchSpec = { kinds: ['Namespace'], operations: ['UPDATE'] };
  // A rule that reads oldObject also matches a request by the old object, so the isSet below is needed.
  return copiesFor(rules, 'relabelled', update).map((rule) =>
    onlyWhen(rule, isSet('oldObject.metadata'), { not: allOf(selected) }),
  );
}

function adaptedDraft(kind: string, given: JsonObject, recipe: Recipe): PolicyDraft {
  const params = parseField(recipe.parameters, own(given, 'parameters'), ['spec', 'parameters']);
  const draft = new PolicyDraft({ ...librarySpec(kind), params: undefined }, { ...(params as JsonObject) });
  const known = Object.keys(recipe.parameters.shape);
  for (const name of Object.keys(objectAt(given, 'parameters')).filter((key) => !known.includes(key)))
    draft.notes.push(`the kind has no parameter "${name}", so it was left out${suggestion(name, known)}`);
  recipe.adapt(draft, params);
  return draft;
}

export function convertConstraint(kind: string, constraint: JsonObject, recipe: Recipe): Conversion {
  const enforcement = parseField(enforcementSchema, own(constraint, 'spec'), ['spec']);
  const match = parseField(matchSchema, dig(constraint, 'spec', 'match'), ['spec', 'match']);
  const { spec, params, notes } = adaptedDraft(kind, objectAt(constraint, 'spec'), recipe);
  const { operations, only = [{}] } = recipe;
  const sets = intersection(kindSetsOf(match), only);
  const judgesUpdates = operations?.includes('UPDATE') ?? true;

  const copies = recipe.judgesAnyKind
    ? [
        ...systemKindCopies(spec.rules, sets),
        ...subresourceCopies(spec.rules, sets, recipe),
        ...(judgesUpdates ? relabelCopies(spec.rules, sets, match) : []),
      ]
    : [];
  return {
    annotations: { [KIND_ANNOTATION]: kind },
    spec: {
      description: spec.description,
      ...convertEnforcement(enforcement, recipe.hasCel === true, notes),
      // Gatekeeper judges every update, while a require rule by default skips one that changes nothing that it reads.
      existingViolations: judgesUpdates && !recipe.judgesEveryUpdate ? 'Deny' : undefined,
      ...convertMatch(match, { sets, operations }, notes),
      params: policyParams(params),
      variables: spec.variables,
      rules: [...spec.rules, ...copies],
    },
    notes,
  };
}
