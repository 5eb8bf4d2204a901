import { kindOf } from '../../../k8s/kinds.js';
import type { Policy } from '../../../policy/policy.js';
import type { PolicySpec } from '../../../policy/schema.js';
import { listAt, textAt, type JsonObject } from '../../../util/json.js';
import { Unconvertible, type Conversion, type Importer, type Skipped } from '../conversion.js';
import { convertConstraint } from './constraint.js';
import { convertMutator, MUTATOR_KINDS } from './mutator.js';
import { RECIPES } from './recipes/index.js';

const CUSTOM_CODE =
  'is not a kind of the Gatekeeper library, and Rego is not translated; write it as a GatePolicy';

const ADVICE = new Map([
  ['AssignImage', 'write a mutate rule that builds the image in a CEL variable'],
  ['ExpansionTemplate', 'set match.podTemplates on the Pod policies that should judge workloads'],
  ['Provider', 'Tallygate calls no external data provider'],
]);

function convert(value: JsonObject): Conversion | Skipped {
  const { group, kind } = kindOf(value);
  if (group === 'constraints.gatekeeper.sh') {
    const recipe = RECIPES.get(kind);
    if (!recipe) throw new Unconvertible(`${kind} ${CUSTOM_CODE}`);
    return convertConstraint(kind, value, recipe);
  }
  if (MUTATOR_KINDS.includes(kind)) return convertMutator(kind, value);
  if (kind === 'ConstraintTemplate') {
    const defined = textAt(value, 'spec', 'crd', 'spec', 'names', 'kind') ?? 'its kind';
    if (!RECIPES.has(defined)) throw new Unconvertible(`${defined} ${CUSTOM_CODE}`);
    return {
      skippedBecause: `${defined} is built in; any change that was made to this template's code is not carried over`,
    };
  }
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

export const gatekeeperImporter: Importer = {
  name: 'Gatekeeper',
  expects: 'Gatekeeper Constraint or mutator',
  recognises: (object) => kindOf(object).group.endsWith('.gatekeeper.sh'),
  convert,
  revise: withoutFollowingScale,
};
