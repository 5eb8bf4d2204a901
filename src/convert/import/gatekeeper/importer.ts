import { CRD } from '../../../k8s/custom-kinds.js';
import { kindOf, sameKind } from '../../../k8s/kinds.js';
import type { Policy } from '../../../policy/policy.js';
import type { PolicySpec } from '../../../policy/schema.js';
import { listAt, type JsonObject } from '../../../util/json.js';
import { nearest } from '../../../util/suggest.js';
import { Unconvertible, type Conversion, type Importer, type Skipped } from '../conversion.js';
import { convertConstraint } from './constraint.js';
import { convertMutator, MUTATOR_KINDS } from './mutator.js';
import { RECIPES } from './recipes/index.js';
import { compileConstraint } from './templates/compiled-constraint.js';
import { kindDefinedBy, templateFor } from './templates/template.js';
import { likenessOf } from './templates/unchanged.js';

const CONSTRAINTS = 'constraints.gatekeeper.sh';

const ADVICE = new Map([
  ['AssignImage', 'write a mutate rule that builds the image in a CEL variable'],
  ['ExpansionTemplate', 'set match.podTemplates on the Pod policies that should judge workloads'],
  ['Provider', 'Tallygate calls no external data provider'],
]);

function withoutTemplate(kind: string, input: readonly JsonObject[]): Unconvertible {
  if (kind === '') return new Unconvertible('a Constraint needs a kind, that of its ConstraintTemplate');
  const near = nearest(
    kind,
    input.flatMap((object) => kindDefinedBy(object) ?? []),
  );
  const fix = `import it in the same run${near ? `, or write ${near}` : ''}`;
  return new Unconvertible(`the ConstraintTemplate for ${kind} is not in the input; ${fix}`);
}

function convertAnyConstraint(
  constraint: JsonObject,
  input: readonly JsonObject[],
  usesRecipes: boolean,
): Conversion {
  const { kind } = kindOf(constraint);
  const template = templateFor(kind, input);
  const recipe = usesRecipes ? RECIPES.get(kind) : undefined;
  if (!template) {
    if (!recipe) throw withoutTemplate(kind, input);
    const conversion = convertConstraint(kind, constraint, recipe);
    return {
      ...conversion,
      notes: [
        ...conversion.notes,
        `its ConstraintTemplate is not in the input, and is taken to be the library's`,
      ],
    };
  }
  const { isUnchanged, hasLibraryCel } = likenessOf(kind, template);
  if (recipe && isUnchanged) return convertConstraint(kind, constraint, recipe);
  // Gatekeeper runs the CEL of a template that has both. But whoever left the library's CEL alone means the Rego.
  return compileConstraint(kind, constraint, { template, prefersCel: !hasLibraryCel, input });
}

const isUsedTemplate = (object: JsonObject, input: readonly JsonObject[]): boolean =>
  input.some((other) => kindOf(other).group === CONSTRAINTS && kindOf(other).kind === kindDefinedBy(object));

function convertOther(value: JsonObject): Conversion | Skipped {
  const { group, kind } = kindOf(value);
  if (MUTATOR_KINDS.includes(kind)) return convertMutator(kind, value);
  if (kind === 'ConstraintTemplate')
    return { skippedBecause: `no Constraint of ${kindDefinedBy(value) ?? 'its kind'} is in the input` };
  if (kind === 'Config' && listAt(value, 'spec', 'match').length > 0)
    throw new Unconvertible('exempt these namespaces with serve --exempt-namespaces, or a GateException', [
      'spec',
      'match',
    ]);
  if (kind === 'Config' || kind === 'SyncSet')
    return { skippedBecause: 'Tallygate derives what to watch from its policies' };
  if (group === 'status.gatekeeper.sh') return { skippedBecause: 'it is only status' };
  throw new Unconvertible(ADVICE.get(kind) ?? 'Tallygate has nothing like it');
}

/** A rule that reads `spec.replicas` also judges the workload's scale, unless told not to. Gatekeeper never does. */
function withoutFollowingScale(spec: PolicySpec, { rules }: Policy): PolicySpec | undefined {
  const followsScale = rules.some(({ routes }) => routes.some(({ viewKind }) => viewKind === 'scale'));
  return followsScale ? { ...spec, match: { ...spec.match, followScale: false } } : undefined;
}

const importerWith = (usesRecipes: boolean): Importer => ({
  name: 'Gatekeeper',
  expects: 'Gatekeeper Constraint or mutator',
  recognises: (object, input) =>
    kindOf(object).group.endsWith('.gatekeeper.sh') &&
    !(kindDefinedBy(object) && isUsedTemplate(object, input)),
  reads: (object, input) => sameKind(kindOf(object), CRD) || isUsedTemplate(object, input),
  convert: (object, input) =>
    kindOf(object).group === CONSTRAINTS
      ? convertAnyConstraint(object, input, usesRecipes)
      : convertOther(object),
  revise: withoutFollowingScale,
});

export const gatekeeperImporter = importerWith(true);
/** It translates the code of a library template too, and so keeps its messages. */
export const compilingImporter = importerWith(false);
