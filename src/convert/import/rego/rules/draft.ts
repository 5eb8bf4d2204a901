// What the kinds of rule share on their way from expressions to a rule's fields.
import type { ConditionSpec } from '../../../../expression/condition-schema.js';
import { BINDING, NAMESPACE, sameKind, type KindRef } from '../../../../k8s/kinds.js';
import type { Operation } from '../../../../k8s/review.js';
import type { RuleSpec } from '../../../../policy/schema.js';
import type { JsonObject } from '../../../../util/json.js';
import { unlessEmpty } from '../../builders/policies.js';
import { allHold, apart, conditionsOf } from '../../builders/tests.js';
import { withScansLookedUp } from '../cluster/lookups.js';
import { node, reads, type Expr } from '../model/expr.js';
import { constantOf, operandsOf } from '../model/logic.js';
import {
  boundBy,
  exprOfClause,
  holds,
  isLoopClause,
  loopsIn,
  replaced,
  withTestsEarly,
  type Clause,
} from '../model/queries.js';
import { typeOfKinds } from '../model/types.js';
import { fieldUnder, NAMESPACE_NAME, rootNamed } from '../model/values.js';
import { GuardPruner, withContainerRoots } from '../print/guards.js';
import { Printer } from '../print/printer.js';
import { PrintScope } from '../print/scope.js';
import { PolicyVariables } from '../print/variables.js';

export type RuleBody = Omit<RuleSpec, 'name'>;

export interface DraftSetting {
  readonly variables: PolicyVariables;
  readonly notes: string[];
  readonly params: Expr;
  readonly parameters: JsonObject;
  /** Empty if the Constraint matches any. */
  readonly kinds: readonly KindRef[];
  /** Its match tests the object's labels or name. */
  readonly selectsObjects: boolean;
  readonly operations: readonly Operation[];
}

export const judgesBindings = ({ kinds }: DraftSetting): boolean =>
  kinds.some((kind) => sameKind(kind, BINDING));

/** The loops that `needed` doesn't depend on become one test of whether they find anything. */
export function withLoopsFor(clauses: readonly Clause[], needed: readonly Expr[]): Clause[] {
  const kept = loopsIn(clauses).reduceRight<Clause[]>(
    (later, loop) =>
      [...needed, ...later.map(exprOfClause)].some((expr) => reads(expr, loop.key, loop.item))
        ? [loop, ...later]
        : later,
    [],
  );
  const hidden = boundBy(clauses.filter((clause) => !kept.includes(clause)));
  const isHidden = (clause: Clause): boolean =>
    isLoopClause(clause) ? !kept.includes(clause) : reads(clause, ...hidden);
  return withTestsEarly([...clauses.filter((clause) => !isHidden(clause)), holds(clauses.filter(isHidden))]);
}

/** Tests that hold in turn, and values that are read only if they all do. */
export interface Guarded<Values> {
  readonly tests: readonly Expr[];
  readonly values: Values;
}

export interface ReadyToPrint<Values> extends Guarded<Values> {
  readonly printer: Printer;
}

/** `object.metadata.namespace`, which `get` would turn into `namespace`. */
const NAMESPACE_FIELD = node(
  { op: 'get' },
  [fieldUnder(rootNamed('object', typeOfKinds([])), 'metadata'), constantOf('namespace')],
  NAMESPACE_NAME.type,
);

/** To a policy a Namespace is in itself, and to Gatekeeper in none. */
const withNamespaceAsInGatekeeper = (expr: Expr, { kinds }: DraftSetting): Expr =>
  kinds.length === 0 || kinds.some((kind) => sameKind(kind, NAMESPACE))
    ? replaced(expr, [NAMESPACE_NAME, NAMESPACE_FIELD])
    : expr;

export function readyToPrint<const Values extends readonly Expr[]>(
  { tests, values }: Guarded<Values>,
  setting: DraftSetting,
  element?: Expr,
): ReadyToPrint<{ [At in keyof Values]: Expr }> {
  const { variables, notes } = setting;
  const prepared = (expr: Expr): Expr =>
    withNamespaceAsInGatekeeper(withContainerRoots(withScansLookedUp(expr, element, notes)), setting);
  const [given, results] = [tests.map(prepared).flatMap(operandsOf), values.map(prepared)];
  const pruner = new GuardPruner([...given, ...results]);
  const ready = { tests: pruner.tests(given), values: results.map((value) => pruner.after(given, value)) };
  const printer = new Printer(new PrintScope(variables, [...ready.tests, ...ready.values], element));
  return { ...ready, values: ready.values as { [At in keyof Values]: Expr }, printer };
}

export const printedConditions = (tests: readonly Expr[], printer: Printer): ConditionSpec[] | undefined =>
  unlessEmpty(conditionsOf(allHold(...tests.map((test) => apart(printer.test(test))))));
