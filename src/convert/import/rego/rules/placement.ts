// A violation about a Binding and the node that it names, as a `placement`.
import { BINDING, NODE } from '../../../../k8s/kinds.js';
import { isEqualTo } from '../../builders/conditions.js';
import { fieldStep, filterStep } from '../../builders/paths.js';
import { isOfKind, readsCluster } from '../cluster/stored.js';
import { argAt, idOf, isVariableId, partsOf, reads, same, type Expr } from '../model/expr.js';
import { conjuncts, constantOf, disjunction, disjuncts, pinnedBy, textIn, YES } from '../model/logic.js';
import { FIRST, SINGLE } from '../model/operations.js';
import {
  boundBy,
  equatedWith,
  exprOfClause,
  holds,
  loopClauseOf,
  loopsIn,
  queriesOf,
  replaced,
  replacedIn,
  rewritten,
  testsIn,
  type Query,
  type Replacement,
} from '../model/queries.js';
import { fieldUnder, get, has, isCallOf, rootNamed, stepsOf } from '../model/values.js';
import { printedMessage } from '../print/message.js';
import {
  judgesBindings,
  printedConditions,
  readyToPrint,
  type DraftSetting,
  type RuleBody,
} from './draft.js';
import { withParameters } from './parameters.js';

const textsOf = (path: Expr): string => {
  const [base, keys] = stepsOf(path);
  return [idOf(base), ...keys.map(textIn)].join('.');
};

/** Than that the node has conditions, which any test of them says too. */
const saysMore = (test: Expr): boolean =>
  test.op !== 'has' || !'node.status.conditions'.startsWith(textsOf(argAt(test, 0)));

/** `{Ready: 'False'}`, if the test is that the node has one of some conditions, and no more than that. */
function conditionsIn(test: Expr): Record<string, string> | undefined {
  const pairs = disjuncts(test).map((option) => {
    const [loop, other] = conjuncts(option).filter(saysMore);
    if (other || loop?.op !== 'some' || textsOf(argAt(loop, 0)) !== 'node.status.conditions')
      return undefined;
    const fields = ['type', 'status'].map((field) => fieldUnder(loopClauseOf(loop).item, field));
    const pins = conjuncts(argAt(loop, 3))
      .filter((part) => !fields.some((field) => same(part, has(field))))
      .map(pinnedBy);
    const [type, status] = fields.map((field) => pins.find((pin) => pin && same(pin[0], field))?.[1]);
    const pair = [type && textIn(type), status && textIn(status)];
    return pins.length === 2 && pair[0] !== undefined && ['True', 'False', 'Unknown'].includes(pair[1] ?? '')
      ? (pair as [string, string])
      : undefined;
  });
  const found = pairs.filter((pair) => pair !== undefined);
  return found.length === pairs.length && new Map(found).size === found.length
    ? Object.fromEntries(found)
    : undefined;
}

/** A message can read a condition by its type, and by no loop. */
function withoutLoops(message: Expr, { clauses }: Query, setting: DraftSetting): Expr {
  const variables = boundBy(clauses);
  const pins = testsIn(clauses)
    .flatMap(conjuncts)
    .flatMap((test) =>
      test.args.flatMap((side): Replacement[] => {
        const value = reads(side, ...variables) ? equatedWith(test, side, variables) : undefined;
        return value ? [[side, value]] : [];
      }),
    );
  return rewritten(replaced(message, ...pins), (part) => {
    // A node has one condition of each type.
    const [found, other] = isCallOf(part, SINGLE) ? queriesOf(argAt(part, 0)) : [];
    if (found && !other && loopsIn(found.clauses).length === 1)
      return withoutLoops(found.value, found, setting);
    const [base, keys] = stepsOf(part);
    const loop = loopsIn(clauses).find(
      ({ item, over }) => same(item, base) && textsOf(over) === 'node.status.conditions',
    );
    const type =
      loop && textIn(withParameters(replaced(fieldUnder(loop.item, 'type'), ...pins), setting, 'too'));
    if (type === undefined || keys.length === 0) return undefined;
    return rootNamed(
      `node.status.conditions${filterStep('type', type)}${keys.map((key) => fieldStep(textIn(key) ?? '')).join('')}`,
      part.type,
    );
  });
}

export function placementFor(given: Query, setting: DraftSetting): (() => RuleBody) | undefined {
  // A placement's `match` and `object` are about the pod, whose labels the Binding doesn't have.
  if (setting.selectsObjects || !judgesBindings(setting)) return undefined;
  const parts = given.clauses.flatMap((clause) => [...partsOf(exprOfClause(clause)).values()]);
  const read = parts.find(
    (part) =>
      part.op === 'storedAt' &&
      isOfKind(part.source, NODE) &&
      textsOf(argAt(part, 1)) === 'object.target.name',
  );
  if (!read) return undefined;
  const [node, name] = [rootNamed('node', read.type), argAt(read, 1)];
  const [binding, target] = [stepsOf(name)[0], argAt(name, 0)];
  // A node that isn't found has only a name.
  const isFound = disjunction(
    ...[['status'], ['spec'], ['metadata', 'labels']].map((path) => has(fieldUnder(node, ...path))),
  );
  const query = replacedIn(
    given,
    [has(read), isFound],
    [read, node],
    [name, fieldUnder(node, 'metadata', 'name')],
    [has(target), YES],
    [fieldUnder(target, 'kind'), constantOf(NODE.kind)],
    [fieldUnder(binding, 'kind'), constantOf(BINDING.kind)],
    [has(fieldUnder(binding, 'metadata', 'name')), YES],
  );
  const all = conjuncts(holds(query.clauses));
  const showsNode = all.some(
    (test) => reads(test, node) && test.op === 'some' && reads(argAt(test, 0), node),
  );
  const tests = all.filter((test) => !showsNode || !same(test, isFound));
  const [ofNode, when] = [true, false].map((isOfNode) =>
    tests.filter((test) => reads(test, node) === isOfNode),
  ) as [Expr[], Expr[]];
  const message = withoutLoops(get(query.value, FIRST), query, setting);
  const podName = fieldUnder(binding, 'metadata', 'name');
  const readsBinding = (expr: Expr): boolean =>
    reads(replaced(expr, [podName, constantOf('')], [has(podName), YES]), binding);
  const isForOthers = (test: Expr): boolean =>
    test.free.size > 0 && [...test.free].some((id) => id !== 'node' && id !== 'params');
  if (
    ofNode.length === 0 ||
    ofNode.some(isForOthers) ||
    [...when, message].some((expr) => readsBinding(expr) || readsCluster(expr))
  )
    return undefined;
  if ([...message.free].some(isVariableId)) return undefined;

  return () => {
    const substance = ofNode.filter(saysMore);
    const conditions = substance.length === 1 && substance[0] ? conditionsIn(substance[0]) : undefined;
    const avoid = readyToPrint({ tests: conditions ? [] : ofNode, values: [] }, setting);
    const { tests: ready, values, printer } = readyToPrint({ tests: when, values: [message] }, setting);
    const template = printedMessage(values[0], printer);
    if (template === undefined)
      setting.notes.push(
        "a placement's message is Tallygate's own, since the Rego's computes something from the node",
      );
    setting.notes.push(
      'the scheduler answers a denied Binding by choosing the same node again, as under Gatekeeper; to prevent that, set steer and remove the test for a Binding from when',
    );
    return {
      match: { kinds: ['Pod'] },
      when: [isEqualTo('request.kind.kind', BINDING.kind), ...(printedConditions(ready, printer) ?? [])],
      placement: { avoidNodes: { conditions, where: printedConditions(avoid.tests, avoid.printer) } },
      message: template,
    };
  };
}
