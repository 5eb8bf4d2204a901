import type { Judge } from '../../../../files/foreign-suite.js';
import { asStoredObject } from '../../../../files/object-files.js';
import { builtinCatalog } from '../../../../k8s/builtins.js';
import { withCustomKinds } from '../../../../k8s/custom-kinds.js';
import { kindOf, NAMESPACE, sameKind } from '../../../../k8s/kinds.js';
import { displayNameOf, nameOf, namespaceOf, type KubeObject } from '../../../../k8s/kube-object.js';
import { isReview } from '../../../../k8s/review.js';
import { InputError } from '../../../../util/errors.js';
import { objectAt, textAt, type JsonObject } from '../../../../util/json.js';
import { distinctMessages, forDeletes, hasUsualOperations, withoutOperation } from './as-in-gator.js';
import { asksOnlyVerdict, expectsViolation, readAssertions, unmetAssertions } from './assertions.js';
import { expandedPod } from './expansion.js';
import type { ImportedTest, PoliciesBySource } from './imported-test.js';
import type { GatorCase } from './schema.js';
import type { SuitePlace } from './suite-place.js';

/** A case with its files read. */
interface CaseInput {
  readonly object: KubeObject;
  readonly inventory: readonly KubeObject[];
  /** Empty for a plain object. */
  readonly operation: string;
}

interface Results {
  /** One for each violation. */
  readonly messages: readonly string[];
  readonly isDecided: boolean;
  readonly details: readonly string[];
}

const UNDECIDED = "a rule can't be decided, which never counts as a violation";

async function readInventory(files: readonly string[], place: SuitePlace): Promise<KubeObject[]> {
  const documents = [];
  for (const [index, file] of files.entries()) documents.push(...(await place.at(index).read(file)));
  const catalog = withCustomKinds(builtinCatalog, documents.map(asStoredObject));
  // gator files such an object as cluster-scoped, where no template looks for its kind. Ours would be in `default`.
  return documents.flatMap((document) => {
    const { value } = document;
    const { group, kind } = kindOf(value);
    if (namespaceOf(value) !== '' || !catalog.find({ group, kind })?.namespaced) return [value];
    const message = `${kind} ${displayNameOf(value)} is in no namespace, as in gator; set metadata.namespace to have it found`;
    place.warn(message, document.locate(['metadata']));
    return [];
  });
}

async function readCase(spec: GatorCase, test: ImportedTest, place: SuitePlace): Promise<CaseInput> {
  const [{ value: object }, ...others] = await place.at('object').read(spec.object);
  if (others.length > 0) throw place.at('object').error(`this must be one object, not ${others.length + 1}`);
  const inventory = await readInventory(spec.inventory ?? [], place.at('inventory'));

  const request = isReview(object) ? objectAt(object, 'request') : { object };
  const namespace = textAt(request, 'namespace') ?? namespaceOf(request.object ?? request.oldObject);
  const isKnown = inventory.some((one) => sameKind(kindOf(one), NAMESPACE) && nameOf(one) === namespace);
  if (test.selectsNamespaces && namespace !== '' && !isKnown)
    place.warn(
      `add the Namespace ${namespace} to the inventory; without it, namespaceSelector sees only its name`,
    );
  const operation = textAt(request, 'operation') ?? '';
  if (operation === 'DELETE' && test.compiled?.original.some(hasUsualOperations))
    place.warn(
      'this DELETE is judged, as in gator. In a cluster the imported policy, like a default Gatekeeper, sees none until its match.operations has DELETE',
    );
  return { object, inventory, operation };
}

async function resultsOf(
  { original, generated }: PoliciesBySource,
  { object, inventory, operation }: CaseInput,
  { expansions, ignoresErrors }: ImportedTest,
  judge: Judge,
): Promise<Results> {
  const adapted = (policies: readonly JsonObject[]): readonly JsonObject[] =>
    operation === 'DELETE'
      ? policies.map(forDeletes)
      : operation
        ? policies
        : policies.flatMap(withoutOperation);
  const judged = [{ prefix: '', ...(await judge(adapted(original), object, inventory)) }];
  for (const expansion of expansions) {
    const pod = expandedPod(object, expansion);
    if (pod)
      judged.push({
        prefix: `[Implied by ${expansion.name}] `,
        ...(await judge(generated.flatMap(withoutOperation), pod, inventory)),
      });
  }
  return {
    messages: judged.flatMap(({ prefix, violations }) =>
      distinctMessages(violations, [...original, ...generated]).map((message) => prefix + message),
    ),
    isDecided: ignoresErrors || judged.every(({ errors }) => errors.length === 0),
    details: judged.flatMap(({ prefix, details: [heading = '', ...rest] }) => [prefix + heading, ...rest]),
  };
}

const explained = (unmet: readonly string[], { isDecided, details }: Results): string[] => {
  const lines = isDecided ? unmet : [UNDECIDED, ...unmet];
  return lines.length > 0 ? [...lines, ...details] : [];
};

function wrongVerdict(isViolated: boolean | undefined, { messages }: Results): string[] {
  if (isViolated === undefined || isViolated === messages.length > 0) return [];
  return [
    `expected the library's policy to find ${isViolated ? 'a' : 'no'} violation, got ${messages.length}`,
  ];
}

/** `place` is that of the case. Gives lines that say what was not as expected. Throws an InputError. */
export async function runGatorCase(
  spec: GatorCase,
  test: ImportedTest,
  place: SuitePlace,
  judge: Judge,
): Promise<string[] | 'skipped'> {
  const assertions = readAssertions(spec.assertions ?? [], place.at('assertions'));
  const input = await readCase(spec, test, place);
  const resultsUnder = async (policies?: PoliciesBySource): Promise<Results | undefined> => {
    try {
      return policies && (await resultsOf(policies, input, test, judge));
    } catch (error) {
      throw error instanceof InputError ? place.at('object').error(error.message) : error;
    }
  };

  const compiled = await resultsUnder(test.compiled);
  // A recipe is made for the operations that a default Gatekeeper is sent.
  const recipe = input.operation === 'DELETE' ? undefined : await resultsUnder(test.recipe);
  const isViolated = expectsViolation(assertions) ?? (compiled && compiled.messages.length > 0);
  const failure = [
    ...(compiled ? explained(unmetAssertions(assertions, compiled.messages), compiled) : []),
    ...(recipe ? explained(wrongVerdict(isViolated, recipe), recipe) : []),
  ];
  const isTestedInFull =
    compiled !== undefined || (recipe !== undefined && assertions.every(asksOnlyVerdict));
  return failure.length > 0 || isTestedInFull ? failure : 'skipped';
}
