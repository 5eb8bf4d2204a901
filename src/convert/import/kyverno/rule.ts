// One of Kyverno's rules. It becomes several where it has several subresources, loops or actions.
import { OPERATIONS, type Operation } from '../../../k8s/review.js';
import type { MatchSpec, RuleSpec } from '../../../policy/schema.js';
import type { FieldPath } from '../../../util/errors.js';
import type { JsonObject } from '../../../util/json.js';
import { FALSE, TRUE } from '../../cel-printer.js';
import { Translation } from '../admission-policy/translation.js';
import { convertValidations, matchConditionsAsOne } from '../admission-policy/validations.js';
import { unlessEmpty } from '../builders/policies.js';
import { overAllContainers } from '../builders/shorter-conditions.js';
import { allHold, ALWAYS, anyHolds, conditionsOf, negated, type Test } from '../builders/tests.js';
import { Unconvertible } from '../conversion.js';
import { optionalsDialect } from './cel-kinds/optionals.js';
import { conditionsTest, type KyvernoConditions } from './conditions.js';
import { objectTerm, withBuiltIns, type RequestFacts } from './context/built-ins.js';
import { withContext } from './context/context.js';
import { asCounting } from './counting.js';
import { Names } from './expressions/names.js';
import { isPod } from './expressions/term.js';
import { generatePart, isNewerThan } from './generate.js';
import { inNamespaces, selectorTest } from './match/blocks.js';
import { selectionsOf, type RequestSelection } from './match/match.js';
import { mutateParts } from './mutate/mutate.js';
import { podSecurityRules } from './pod-security.js';
import type { KyvernoRule, KyvernoSpec } from './schema.js';
import { messageTemplate, requireParts } from './validate.js';

/** The policy that a rule is in, and the rule's place. */
export interface RuleSource {
  readonly spec: KyvernoSpec;
  readonly input: readonly JsonObject[];
  readonly notes: string[];
  readonly place: FieldPath;
  /** The policy's `creationTimestamp`. */
  readonly created?: string;
  readonly podTemplates?: MatchSpec['podTemplates'];
}

/** A rule's fields but for its name, which `suffix` tells from its fellows'. */
export type RulePart = Omit<RuleSpec, 'name'> & { readonly suffix?: string };

function refuseUnkept(
  { verifyImages, validate, mutate, generate, imageExtractors }: KyvernoRule,
  names: Names,
): void {
  if (verifyImages?.length)
    throw names.at('verifyImages').refusal('Tallygate verifies no image signatures or attestations');
  if (validate?.manifests)
    throw names.at('validate', 'manifests').refusal('Tallygate verifies no signatures of manifests');
  if (validate?.assert)
    throw names
      .at('validate', 'assert')
      .refusal('assertion trees are not translated; write it as pattern, deny or cel');
  if (mutate?.targets?.length)
    throw names
      .at('mutate', 'targets')
      .refusal('Tallygate mutates requests, and no object that exists already');
  if (imageExtractors)
    throw names
      .at('imageExtractors')
      .refusal('it is not translated; loop over the fields that have the images');
  if ([validate, mutate, generate].filter(Boolean).length !== 1)
    throw names.refusal('a rule needs one of validate, mutate and generate');
}

/** Who gets which action: the first override that fits, else the default. */
function actionsOf({ validate = {} }: KyvernoRule, spec: KyvernoSpec): { isEnforced: boolean; test: Test }[] {
  const { failureAction, failureActionOverrides = [] } = validate;
  const overrides = [
    ...failureActionOverrides,
    ...(failureAction === undefined ? (spec.validationFailureActionOverrides ?? []) : []),
  ];
  const cases = overrides.map(({ action, namespaces = [], namespaceSelector }) => ({
    isEnforced: action,
    fits: allHold(
      namespaces.length > 0 ? inNamespaces(namespaces) : ALWAYS,
      namespaceSelector ? selectorTest('namespaceObject', namespaceSelector) : ALWAYS,
    ),
  }));
  const usual = failureAction ?? spec.validationFailureAction ?? false;
  const isOther = anyHolds(
    ...cases.flatMap(({ isEnforced, fits }, at) =>
      isEnforced === usual
        ? []
        : [
            allHold(
              ...cases
                .slice(0, at)
                .filter((one) => one.isEnforced === usual)
                .map((one) => negated(one.fits)),
              fits,
            ),
          ],
    ),
  );
  return [
    { isEnforced: usual, test: negated(isOther) },
    { isEnforced: !usual, test: isOther },
  ].filter(({ test }) => test.cel !== FALSE);
}

/** Preconditions on the operation alone become `match.operations`, so that the rule is still audited. */
function withoutOperationTests(
  preconditions: KyvernoConditions = {},
  testFor: (conditions: KyvernoConditions, operation: string | null) => Test,
) {
  const { any, all = [] } = preconditions;
  const outcomes = [...OPERATIONS, null];
  const isOfOperation = (conditions: KyvernoConditions): boolean =>
    JSON.stringify(conditions).includes('request.operation') &&
    outcomes.every((operation) => [TRUE, FALSE].includes(testFor(conditions, operation).cel));
  const isAnyFolded = any !== undefined && isOfOperation({ any });
  const folded = {
    any: isAnyFolded ? any : undefined,
    all: all.filter((one) => isOfOperation({ all: [one] })),
  };
  return {
    left: { any: isAnyFolded ? undefined : any, all: all.filter((one) => !folded.all.includes(one)) },
    allows: (operation: Operation | null): boolean => testFor(folded, operation).cel === TRUE,
  };
}

/** A pattern has no result for a DELETE, and a loop over the object no items. */
const judgesDeletes = ({ validate }: KyvernoRule): boolean =>
  Boolean(validate?.deny ?? validate?.cel) ||
  validate?.foreach?.some(
    ({ list, deny, foreach }) => (deny ?? foreach) && !list.trim().startsWith('request.object'),
  ) === true;

function validateParts(
  rule: KyvernoRule,
  selection: RequestSelection,
  facts: RequestFacts,
  operations: readonly Operation[],
  start: () => Names,
): (Omit<RulePart, 'when'> & { when?: Test; names?: Names; conditions?: RuleSpec['when'] })[] {
  const { validate = {}, celPreconditions } = rule;
  const { cel, podSecurity, message } = validate;
  const first = start();
  if (podSecurity) {
    if (selection.match.kinds?.join() !== 'Pod')
      throw first
        .at('match')
        .refusal('podSecurity is translated for the kind Pod, and the controllers derived from that');
    return podSecurityRules(podSecurity, first.at('validate', 'podSecurity')).map(
      ({ name, when, ...fields }) => ({ ...fields, suffix: name, conditions: when }),
    );
  }
  if (cel) {
    const path = [...first.place, 'validate', 'cel'];
    const paths = {
      matchConditions: [...first.place, 'celPreconditions'],
      validations: [...path, 'expressions'],
    };
    const { input } = first.parts;
    const source = {
      ...cel,
      validations: cel.expressions,
      matchConditions: celPreconditions,
      message: message?.trim(),
      judgesDeletes: operations.includes('DELETE'),
      path,
      paths,
      input,
    };
    const translation = new Translation(cel.variables, optionalsDialect);
    const { when, ...fields } = convertValidations(source, translation);
    first.parts.notes.push(...translation.notes);
    return [{ ...fields, conditions: when }];
  }
  const counting = message?.includes('{{') ? undefined : asCounting(rule, selection, operations, first);
  if (counting) return [{ ...counting, message: message && messageTemplate(message, first) }];
  const { any = [], all = [] } = validate.deny?.conditions ?? {};
  const said = [message, ...[...any, ...all].map((condition) => condition.message)]
    .filter(Boolean)
    .join('; ');
  return requireParts(validate, objectTerm(facts)).map((make) => {
    const { forEach, when, holds, names } = make(start().at('validate'));
    const conditions = holds.cel === TRUE ? [{ cel: 'true' }] : conditionsOf(holds);
    const require = isPod(objectTerm(facts)) ? overAllContainers(conditions) : conditions;
    return { forEach, when, names, require, message: said ? messageTemplate(said, names) : undefined };
  });
}

function webhookConditions({ webhookConfiguration }: KyvernoSpec, operations: readonly Operation[]) {
  const translation = new Translation([]);
  // Written in place, since the rule's variables are named elsewhere.
  if (operations.includes('DELETE'))
    translation.redirect('object', () => "(request.operation == 'DELETE' ? null : object)");
  const path = ['spec', 'webhookConfiguration', 'matchConditions'];
  return matchConditionsAsOne(webhookConfiguration?.matchConditions ?? [], path, translation);
}

function convertSelection(rule: KyvernoRule, selection: RequestSelection, source: RuleSource): RulePart[] {
  const { spec, input, notes, place } = source;
  const factsFor = (operation?: string | null): RequestFacts => ({
    ...selection,
    operation,
    text: JSON.stringify(rule),
  });
  const namesFor = (facts: RequestFacts, said = notes): Names =>
    withContext(withBuiltIns(Names.start(input, said, place), facts), rule.context);
  const { left, allows } = withoutOperationTests(rule.preconditions, (conditions, operation) =>
    conditionsTest(conditions, namesFor(factsFor(operation), []).at('preconditions')),
  );
  const operations = selection.match.operations.filter(
    (operation) => allows(operation) && (operation !== 'DELETE' || judgesDeletes(rule)),
  );
  if (operations.length === 0) {
    const why = rule.generate
      ? 'Tallygate generates beside objects that exist, and not when one is deleted'
      : 'no operation is left that it could judge';
    throw new Unconvertible(why, [...place, 'match']);
  }
  const facts = factsFor(rule.generate ? 'CREATE' : operations.length === 1 ? operations[0] : undefined);
  const start = (): Names => namesFor(facts);
  const isAudited = spec.background !== false && (allows(null) || allows('CREATE'));
  const runAt =
    spec.admission === false ? ['Background' as const] : isAudited ? undefined : ['Admission' as const];
  const isUsual = operations.join() === 'CREATE,UPDATE' && !rule.mutate;
  const match = {
    ...selection.match,
    operations: isUsual || rule.generate ? undefined : operations,
    podTemplates: source.podTemplates,
  };
  const matchConditions = webhookConditions(spec, operations);

  /** What every part has. Variables come last, as the tests may add some. */
  const common = (
    names: Names,
    own: Test | undefined,
    extra: Test = ALWAYS,
    conditions: RuleSpec['when'] = [],
    variables: RuleSpec['variables'] = [],
  ) => {
    const inRule = withBuiltIns(names.restarted(place), facts);
    const tests = allHold(
      selection.test(inRule, 'rule'),
      extra,
      conditionsTest(left, withContext(inRule, rule.context).at('preconditions')),
      own ?? ALWAYS,
    );
    const when = unlessEmpty([...matchConditions, ...conditionsOf(tests), ...conditions]);
    return { match, variables: unlessEmpty([...names.parts.variables, ...variables]), when };
  };

  if (rule.generate) {
    const names = start();
    const { when, generate } = generatePart(rule.generate, names.at('generate'));
    const isWanted =
      (rule.generate.generateExisting ?? spec.generateExisting) ? ALWAYS : isNewerThan(source.created, names);
    return [{ action: 'Enforce', ...common(names, when, isWanted), generate }];
  }
  if (rule.mutate) {
    return mutateParts(rule, objectTerm(facts), start()).map((make) => {
      const names = start();
      const { when, mutate } = make(names.at('mutate'));
      return { action: 'Enforce', runAt: ['Admission'], ...common(names, when), mutate };
    });
  }
  const actions = actionsOf(rule, spec);
  const { allowExistingViolations = true, cel } = rule.validate ?? {};
  return actions.flatMap(({ isEnforced, test }, at) =>
    validateParts(rule, selection, facts, operations, start).map(
      ({ names = start(), when, conditions, variables, forEach, suffix, ...body }) => {
        const forgives = isEnforced && allowExistingViolations && !cel && operations.includes('CREATE');
        const shared = common(names, when, test, conditions, variables);
        return {
          suffix:
            [suffix, at > 0 && (isEnforced ? 'enforce' : 'audit')].filter(Boolean).join('-') || undefined,
          action: isEnforced ? 'Deny' : spec.emitWarning ? 'Warn' : 'Audit',
          runAt,
          existingViolations:
            body.require && operations.includes('UPDATE') ? (forgives ? 'AllowChanges' : 'Deny') : undefined,
          match: body.require ? shared.match : { ...shared.match, podTemplates: undefined },
          variables: shared.variables,
          forEach,
          when: shared.when,
          ...body,
        };
      },
    ),
  );
}

/** Throws `Unconvertible`. */
export function convertRule(rule: KyvernoRule, source: RuleSource): RulePart[] {
  const names = Names.start(source.input, source.notes, source.place);
  refuseUnkept(rule, names);
  const defaults = rule.validate ? OPERATIONS : (['CREATE', 'UPDATE'] as const);
  return selectionsOf(rule.match, rule.exclude, defaults, names).flatMap((selection) =>
    convertSelection(rule, selection, source),
  );
}
