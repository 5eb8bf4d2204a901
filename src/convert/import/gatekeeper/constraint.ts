// A Constraint of one of the library's kinds, by the recipe for that kind.
import { dig, objectAt, own, type JsonObject } from '../../../util/json.js';
import { suggestion } from '../../../util/suggest.js';
import { policyParams } from '../builders/policies.js';
import { parseField, type Conversion } from '../conversion.js';
import { withCopies } from './copies.js';
import { PolicyDraft } from './draft.js';
import { convertEnforcement, enforcementSchema } from './enforcement.js';
import { intersection } from './kinds.js';
import { KIND_ANNOTATION, librarySpec } from './library.js';
import { convertMatch, kindSetsOf, matchSchema } from './match.js';
import type { Recipe } from './recipes/recipe.js';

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
      rules: recipe.judgesAnyKind
        ? withCopies(spec.rules, { sets, match, operations: operations ?? ['CREATE', 'UPDATE'] })
        : spec.rules,
    },
    notes,
  };
}
