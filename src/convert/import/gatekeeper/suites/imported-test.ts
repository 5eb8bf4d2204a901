// The template and Constraint of one test, as GatePolicies.
import type { ObjectDocument } from '../../../../files/object-files.js';
import { kindOf } from '../../../../k8s/kinds.js';
import { InputError } from '../../../../util/errors.js';
import {
  deepEqual,
  dig,
  listAt,
  objectAt,
  textAt,
  withValueAt,
  type JsonObject,
} from '../../../../util/json.js';
import type { Importer } from '../../conversion.js';
import { convertDocuments, messageAbout } from '../../driver.js';
import { readExpansion, type Expansion } from './expansion.js';
import type { GatorTest } from './schema.js';
import type { SuitePlace } from './suite-place.js';

export interface Importers {
  /** That of `tallygate import gatekeeper`. */
  readonly usual: Importer;
  /** It uses no recipe. */
  readonly compiling: Importer;
}

/** What judges the objects that are written, and the pods that are expanded from them. */
export interface PoliciesBySource {
  readonly original: readonly JsonObject[];
  readonly generated: readonly JsonObject[];
}

/** One or both of `compiled` and `recipe` are there. */
export interface ImportedTest {
  /** From the template's own code, and so with its messages and counts. */
  readonly compiled?: PoliciesBySource;
  /** What `import` prints, where that is something else. */
  readonly recipe?: PoliciesBySource;
  readonly expansions: readonly Expansion[];
  readonly selectsNamespaces: boolean;
  /** The template itself says that an expression which fails is no violation. */
  readonly ignoresErrors: boolean;
}

/** Throws an InputError with the reasons why they are not converted. */
function policiesOf(importer: Importer, template: ObjectDocument, constraint: ObjectDocument): JsonObject[] {
  const { policies, failures, notes } = convertDocuments(importer, [template, constraint]);
  if (failures.length > 0 || policies.length === 0)
    throw new InputError(
      (failures.length > 0 ? failures : notes).map((why) => `not converted: ${why}`).join('\n'),
    );
  // gator is an enforcement point of its own, so a Constraint that is not for admission is still tested.
  return policies.map((policy) => ({ ...policy, spec: { ...objectAt(policy, 'spec'), runAt: undefined } }));
}

function isForGator({ value }: ObjectDocument): boolean {
  const points = listAt(value, 'spec', 'scopedEnforcementActions')
    .flatMap((entry) => listAt(entry, 'enforcementPoints'))
    .map((point) => textAt(point, 'name'));
  const isScoped = textAt(value, 'spec', 'enforcementAction') === 'scoped';
  return !isScoped || points.includes('*') || points.includes('gator.gatekeeper.sh');
}

function policiesBySource(
  importer: Importer,
  template: ObjectDocument,
  constraint: ObjectDocument,
): PoliciesBySource {
  const original = policiesOf(importer, template, constraint);
  if (!isForGator(constraint)) return { original: [], generated: [] };
  const source = textAt(constraint.value, 'spec', 'match', 'source');
  if (source !== 'Generated') return { original, generated: source === 'Original' ? [] : original };
  const value = objectAt(withValueAt(constraint.value, ['spec', 'match', 'source'], 'All'));
  return { original, generated: policiesOf(importer, template, { ...constraint, value }) };
}

/** Like gator, takes the first document of each file. */
async function readPair(test: GatorTest, place: SuitePlace): Promise<[ObjectDocument, ObjectDocument]> {
  const [template] = await place.at('template').read(test.template);
  const [constraint] = await place.at('constraint').read(test.constraint);
  if (kindOf(template.value).kind !== 'ConstraintTemplate')
    throw new InputError(messageAbout(template, 'it is not a ConstraintTemplate'));
  const defined = textAt(template.value, 'spec', 'crd', 'spec', 'names', 'kind') ?? 'no kind';
  const { group, kind } = kindOf(constraint.value);
  if (group !== 'constraints.gatekeeper.sh' || kind !== defined)
    throw new InputError(
      messageAbout(constraint, `it is not a Constraint of the template, which defines ${defined}`),
    );
  return [template, constraint];
}

const ignoresErrors = ({ value }: ObjectDocument): boolean =>
  listAt(value, 'spec', 'targets')
    .flatMap((target) => listAt(target, 'code'))
    .some((code) => textAt(code, 'source', 'failurePolicy') === 'Ignore');

/** `place` is that of the test. Throws an InputError. */
export async function importTest(
  test: GatorTest,
  place: SuitePlace,
  importers: Importers,
): Promise<ImportedTest> {
  const [template, constraint] = await readPair(test, place);
  const printed = policiesBySource(importers.usual, template, constraint);
  const expansions = test.expansion
    ? (await place.at('expansion').read(test.expansion)).map(readExpansion)
    : [];
  if (expansions.length > 0)
    place
      .at('expansion')
      .warn(
        'an import leaves ExpansionTemplates out; set match.podTemplates on the policy to judge workloads',
      );
  if (!isForGator(constraint))
    place
      .at('constraint')
      .warn('as in gator, it finds no violation: add gator.gatekeeper.sh to its enforcementPoints');

  const traits = {
    expansions,
    selectsNamespaces: dig(constraint.value, 'spec', 'match', 'namespaceSelector') !== undefined,
    ignoresErrors: ignoresErrors(template),
  };
  const aboutRecipe = (rest: string): void =>
    place.warn(
      `${kindOf(constraint.value).kind} is imported as the library's policy, which words and counts violations in its own way. Its verdicts are tested; ${rest}`,
      template.locate([]),
    );
  try {
    const compiled = policiesBySource(importers.compiling, template, constraint);
    if (deepEqual({ ...compiled }, { ...printed })) return { ...traits, compiled };
    aboutRecipe("counts and messages are tested on a policy compiled from the template's code");
    return { ...traits, compiled, recipe: printed };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const [reason] = error.message.split('\n');
    aboutRecipe(
      `a case that asks for counts or messages is then skipped, since the template's code is ${reason}`,
    );
    return { ...traits, recipe: printed };
  }
}
