// A Constraint whose template's code is translated.
import { withSchemaDefaults } from '../../../../k8s/api-server/schema-defaults.js';
import { anyObject } from '../../../../expression/condition-schema.js';
import type { Operation } from '../../../../k8s/review.js';
import { SUBRESOURCE_BODIES } from '../../../../k8s/subresource-bodies.js';
import type { PolicySpec, RuleSpec } from '../../../../policy/schema.js';
import { dig, objectAt, own, type JsonObject } from '../../../../util/json.js';
import { TRUE } from '../../../cel-printer.js';
import { celCondition } from '../../builders/conditions.js';
import { policyParams } from '../../builders/policies.js';
import { requireRule } from '../../builders/rules.js';
import { parseField, Unconvertible, type Conversion } from '../../conversion.js';
import { kindsInInput } from '../../input-kinds.js';
import { compileRego } from '../../rego/compile.js';
import { parseRego } from '../../rego/syntax/module.js';
import { RegoProblem } from '../../rego/syntax/tree.js';
import { withCopies } from '../copies.js';
import { convertEnforcement, enforcementSchema } from '../enforcement.js';
import { includesKind, isOpen, listedKinds } from '../kinds.js';
import { KIND_ANNOTATION } from '../library.js';
import { convertMatch, kindSetsOf, matchSchema, type GatekeeperMatch } from '../match.js';
import { convertCelTemplate } from './cel-template.js';
import { syncedKinds } from './synced.js';
import { inTemplate, type ConstraintTemplate } from './template.js';

const USUAL_OPERATIONS: readonly Operation[] = ['CREATE', 'UPDATE'];

export interface CompileSetting {
  readonly template: ConstraintTemplate;
  /** For a template that has both: whether its CEL is to be tried before its Rego. */
  readonly prefersCel: boolean;
  readonly input: readonly JsonObject[];
}

interface Translated extends Pick<PolicySpec, 'variables' | 'rules' | 'failurePolicy'> {
  readonly notes: readonly string[];
  readonly refused?: readonly Unconvertible[];
}

function refusalFor(
  { message, at }: RegoProblem,
  { object, rego }: ConstraintTemplate,
  outcome = '',
): Unconvertible {
  const text = `${at ? `line ${at.line}: ` : ''}${message}${outcome}`;
  return new Unconvertible(text, at?.field ?? rego[0]?.field, { object, offset: at?.offset });
}

function fromRego(
  { template, input }: CompileSetting,
  match: GatekeeperMatch,
  parameters: JsonObject,
  operations: readonly Operation[],
): Translated {
  const sets = kindSetsOf(match);
  const matched = sets.some(isOpen)
    ? []
    : [...listedKinds(sets), ...connectionsIn(match).map(({ group, kind }) => ({ group, kind }))];
  try {
    const [main, ...libs] = template.rego.map(({ source, field }) => parseRego(source, field));
    if (!main) throw new RegoProblem('it has no Rego');
    const { problems, ...compiled } = compileRego(main, libs, {
      parameters,
      schema: template.schema,
      known: { catalog: kindsInInput(input), matched, synced: syncedKinds(template.object, input) },
      selectsObjects: match.labelSelector !== undefined || Boolean(match.name),
      operations,
      mayAddDelete: !template.operations,
    });
    return {
      ...compiled,
      refused: problems.map((problem) => refusalFor(problem, template, '. That violation is left out')),
    };
  } catch (error) {
    throw error instanceof RegoProblem ? refusalFor(error, template) : error;
  }
}

/** In whichever language converts whole, trying the preferred one first. */
function translated(
  setting: CompileSetting,
  match: GatekeeperMatch,
  parameters: JsonObject,
  operations: readonly Operation[],
): Translated {
  const { template, prefersCel } = setting;
  const { cel, rego, object } = template;
  const languages: [name: string, translate: () => Translated][] = [];
  if (rego.length > 0) languages.push(['Rego', () => fromRego(setting, match, parameters, operations)]);
  if (cel)
    languages.push([
      'CEL',
      () => inTemplate(object, () => convertCelTemplate(cel.source, cel.field, policyParams(parameters))),
    ]);
  const [first, second] = prefersCel ? languages.toReversed() : languages;
  if (!first) throw new Error('a template has code');
  for (const [name, translate] of second ? [first, second] : []) {
    try {
      const result = translate();
      if (!result.refused?.length)
        return {
          ...result,
          notes: [`its template has Rego and CEL, and the policy follows the ${name}`, ...result.notes],
        };
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
    }
  }
  return first[1]();
}

/** `PodExecOptions` and its like, which Gatekeeper matches by their own kinds. */
const connectionsIn = (match: GatekeeperMatch): typeof SUBRESOURCE_BODIES =>
  SUBRESOURCE_BODIES.filter(
    (body) =>
      body.operation === 'CONNECT' &&
      includesKind(
        kindSetsOf(match).filter(({ kinds }) => kinds),
        body,
      ),
  );

/** A rule's `runAt` would take the place of the policy's, and is meant to narrow it. */
const within = (runAt: PolicySpec['runAt'], rules: readonly RuleSpec[]): RuleSpec[] =>
  rules.filter((rule) => !runAt || !rule.runAt || rule.runAt.some((phase) => runAt.includes(phase)));

export function compileConstraint(kind: string, constraint: JsonObject, setting: CompileSetting): Conversion {
  const { template } = setting;
  const enforcement = parseField(enforcementSchema, own(constraint, 'spec'), ['spec']);
  const match = parseField(matchSchema, dig(constraint, 'spec', 'match'), ['spec', 'match']);
  const given = parseField(anyObject, dig(constraint, 'spec', 'parameters'), ['spec', 'parameters']);
  const parameters = objectAt(withSchemaDefaults(given, template.schema));

  const sets = kindSetsOf(match);
  const connections = connectionsIn(match);
  const isOnlyConnections = connections.length > 0 && !sets.some(isOpen) && listedKinds(sets).length === 0;
  const ofObjects = template.operations?.filter((operation) => operation !== 'CONNECT') ?? USUAL_OPERATIONS;
  const operations: readonly Operation[] = isOnlyConnections ? ['CONNECT'] : ofObjects;
  const code = translated(
    setting,
    match,
    parameters,
    connections.length > 0 ? [...new Set([...operations, 'CONNECT' as const])] : operations,
  );

  const notes = [...code.notes];
  if (code.rules.some((rule) => rule.match?.operations?.includes('DELETE')) && !template.operations)
    notes.push(
      'its Rego asks about DELETE, so the policy is sent deletions; Gatekeeper is only if it was set up for that',
    );
  const { action, runAt } = convertEnforcement(enforcement, template.cel !== undefined, notes);
  const rules = within(runAt, code.rules);
  const applies = convertMatch(
    match,
    {
      sets: isOnlyConnections ? [{ groups: [''], kinds: ['Pod'] }] : sets,
      operations:
        isOnlyConnections || operations.join() === USUAL_OPERATIONS.join() ? undefined : [...operations],
    },
    notes,
  );
  const all = withCopies(rules, { sets, match, operations, isOnlyConnections });
  const isEmpty = all.length === 0 && !code.refused?.length;
  return {
    annotations: { [KIND_ANNOTATION]: kind },
    spec: {
      action,
      runAt,
      existingViolations: 'Deny',
      failurePolicy: code.failurePolicy ?? applies.failurePolicy,
      match: {
        ...applies.match,
        subresources: isOnlyConnections ? connections.map(({ subresource }) => subresource) : undefined,
      },
      params: policyParams(parameters),
      variables: code.variables,
      rules: isEmpty ? [requireRule('never-fires', { require: [celCondition(TRUE)] })] : all,
    },
    notes,
    refused: code.refused,
  };
}
