// Rego to a policy's rules:
//
//   syntax/    reads the text, and settles what each name means
//   lower/     turns bodies into loops, tests and expressions (model/), with each function written out at its call
//   builtins/  does the same for each built-in
//   cluster/   turns paths in data.inventory into loops over a kind, reads by name, and lookups
//   rules/     chooses limit, unique, placement or require for each violation
//   print/     writes expressions as conditions, templates and CEL
import { groupKind, type KindRef } from '../../../k8s/kinds.js';
import type { Operation } from '../../../k8s/review.js';
import type { PolicySpec, RuleSpec } from '../../../policy/schema.js';
import type { JsonObject, Value } from '../../../util/json.js';
import { inventoryRoot, withInventoryResolved } from './cluster/inventory.js';
import { factored, withJoins } from './cluster/joins.js';
import type { KnownKinds } from './cluster/kinds.js';
import { inputsFor, kindsAskedFor } from './lower/input.js';
import { definitionsIn, RegoProgram, type PlacedDefinition } from './lower/program.js';
import type { Expr } from './model/expr.js';
import { conjunction, conjuncts } from './model/logic.js';
import { isImpossible, queriesOf, resultsOf, testsIn, withTestsEarly, type Query } from './model/queries.js';
import { nameForMessage } from './print/message.js';
import { PolicyVariables } from './print/variables.js';
import { rulesFor } from './rules/choose.js';
import { RegoProblem, type Definition, type RegoModule } from './syntax/tree.js';
import { byBody, byOperation, byUseOfIndexes, resultsIn, tidied, withMessage } from './violations.js';

export interface RegoConstraint {
  readonly parameters: JsonObject;
  readonly schema: Value;
  readonly known: KnownKinds;
  /** Its match tests the object's labels or name. */
  readonly selectsObjects: boolean;
  /** Those that Gatekeeper is sent. */
  readonly operations: readonly Operation[];
  /** They are only Gatekeeper's default, so a rule that asks for a DELETE shows that more are sent. */
  readonly mayAddDelete: boolean;
}

export interface CompiledRego extends Pick<PolicySpec, 'variables' | 'rules'> {
  readonly notes: string[];
  /** One for each body of `violation` that is left out. */
  readonly problems: RegoProblem[];
}

/** Translates violations for requests of some kinds. */
class Translator {
  private readonly program: RegoProgram;
  private readonly params: Expr;

  constructor(
    definitions: readonly PlacedDefinition[],
    private readonly constraint: RegoConstraint,
    private readonly kinds: readonly KindRef[],
    private readonly notes: string[],
  ) {
    const { input, params } = inputsFor(kinds, constraint.parameters, constraint.schema);
    this.params = params;
    this.program = new RegoProgram(definitions, input, inventoryRoot(constraint.known), notes);
  }

  /** Each gives `[message, details]`. */
  queriesOf(violation: Definition): Query[] {
    return tidied(withMessage(resultsIn(violation, this.program.queryOf(violation)))).flatMap(byBody);
  }

  rulesOf(queries: readonly Query[], variables: PolicyVariables): RuleSpec[] {
    const { parameters, known, selectsObjects, operations: usual, mayAddDelete } = this.constraint;
    const { params, kinds, notes } = this;
    return queries
      .flatMap((query) =>
        queriesOf(withJoins(withInventoryResolved(resultsOf(query), { ...known, matched: kinds }, notes))),
      )
      .map((query) => ({ ...query, clauses: withTestsEarly(query.clauses) }))
      .filter((query) => !isImpossible(query))
      .flatMap((query) => byOperation(query, usual, mayAddDelete))
      .flatMap(byUseOfIndexes)
      .flatMap(({ query, operations, runAt }) => {
        const narrowed = {
          ...(known.matched.length === 0 && kinds.length > 0 && { kinds: kinds.map(groupKind) }),
          ...(operations.join() !== usual.join() && { operations: [...operations] }),
        };
        const setting = { variables, notes, params, parameters, kinds, selectsObjects, operations };
        return rulesFor(query, setting).map(({ rule, message }) => {
          const match = { ...narrowed, ...rule.match };
          return {
            ...rule,
            name: nameForMessage(message),
            match: Object.keys(match).length > 0 ? match : undefined,
            runAt,
          };
        });
      });
  }
}

function numbered(rules: readonly RuleSpec[]): RuleSpec[] {
  const counts = new Map<string, number>();
  return rules.map((rule) => {
    const count = (counts.get(rule.name) ?? 0) + 1;
    counts.set(rule.name, count);
    return count > 1 ? { ...rule, name: `${rule.name}-${count}` } : rule;
  });
}

/** `template` is the module that has `violation`. */
export function compileRego(
  template: RegoModule,
  libs: readonly RegoModule[],
  constraint: RegoConstraint,
): CompiledRego {
  const definitions = definitionsIn([template, ...libs]);
  const violations = definitions.filter(
    ({ path }) => path.join('.') === [...template.package, 'violation'].join('.'),
  );
  if (violations.length === 0)
    throw new RegoProblem('it has no rule named violation', template.definitions[0]?.at);
  const { matched } = constraint.known;
  const variables = new PolicyVariables();
  const [rules, notes, problems]: [RuleSpec[], string[], RegoProblem[]] = [[], [], []];
  const usual = new Translator(definitions, constraint, matched, notes);

  const rulesOf = (violation: Definition): RuleSpec[] => {
    const queries = usual.queriesOf(violation);
    const kinds = kindsAskedFor(
      conjuncts(factored(queries.map(({ clauses }) => conjunction(...testsIn(clauses))))),
      matched,
    );
    if (!kinds) return usual.rulesOf(queries, variables);
    // Of fewer kinds more is known, which spares the output its tests of types.
    const narrower = new Translator(definitions, constraint, kinds, notes);
    return narrower.rulesOf(narrower.queriesOf(violation), variables);
  };

  for (const { definition } of violations) {
    try {
      const own = rulesOf(definition);
      if (own.length === 0)
        notes.push(
          `the violation at line ${definition.at.line} of its Rego can never hold, so it has no rule`,
        );
      rules.push(...own);
    } catch (error) {
      if (!(error instanceof RegoProblem)) throw error;
      problems.push(new RegoProblem(error.message, error.at ?? definition.at));
    }
  }
  return { ...variables.placedIn(numbered(rules)), notes, problems };
}
