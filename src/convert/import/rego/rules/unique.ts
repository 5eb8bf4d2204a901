// A violation that searches for another object with the same key, as a `unique`.
import { fieldStep } from '../../builders/paths.js';
import { nameOfStored, namespaceOfStored, readsCluster, scansCluster } from '../cluster/stored.js';
import { areAlike, argAt, freshVariable, isVariableId, reads, same, type Expr } from '../model/expr.js';
import { choose, conjunction, constantOf, textIn } from '../model/logic.js';
import { FIRST } from '../model/operations.js';
import {
  boundBy,
  holds,
  loopsIn,
  replaced,
  resultsOf,
  testsIn,
  withTestsEarly,
  type LoopClause,
  type Query,
  type Replacement,
} from '../model/queries.js';
import { T, TEXT } from '../model/types.js';
import {
  arrayOf,
  fieldUnder,
  get,
  has,
  joinText,
  NAMESPACE_NAME,
  rootNamed,
  stepsOf,
} from '../model/values.js';
import { printedMessage } from '../print/message.js';
import { printedConditions, readyToPrint, type DraftSetting, type RuleBody } from './draft.js';
import { isIndexPath, StoredScan, withNamespaceObject } from './scan.js';
import { openedSearch, pairedLoops, withListWrittenOut } from './search.js';

/** `a[*].b`, if the keys are a field in nested lists, and nothing else is asked of them. */
function pathOfKeys({ clauses, value }: Query): string | undefined {
  const pathTo = (expr: Expr): string | undefined => {
    const [base, keys] = stepsOf(expr);
    const names = keys.map(textIn);
    const loop = loopsIn(clauses).find(({ item }) => same(item, base));
    const start = base.op === 'root' ? base.id : loop && pathTo(loop.over)?.concat('[*]');
    return names.every((name) => name !== undefined) ? start?.concat(...names.map(fieldStep)) : undefined;
  };
  const path = pathTo(value);
  const isOnTheWay = (test: Expr): boolean =>
    test.op === 'has' && path?.startsWith(pathTo(argAt(test, 0)) ?? '?') === true;
  return testsIn(clauses).every(isOnTheWay) &&
    loopsIn(clauses).every(({ item }) => path?.startsWith(pathTo(item) ?? '?'))
    ? path
    : undefined;
}

export function uniqueFor(query: Query, setting: DraftSetting): (() => RuleBody) | undefined {
  const { scan, clauses = [] } = openedSearch(query) ?? {};
  if (!scan) return undefined;
  const print = uniqueOver(scan, { ...query, clauses }, setting);
  const simpler = print ? undefined : withListWrittenOut({ ...query, clauses: [scan.loop, ...clauses] });
  return print ?? (simpler && uniqueFor(simpler, setting));
}

const isOpen = (expr: Expr): boolean => [...expr.free].some(isVariableId) || scansCluster(expr);

/** With the roots that a unique rule's message has in the place of the other object's fields, and of `key`. */
function withHolder(
  message: Expr,
  { item, source }: StoredScan,
  key: Expr | undefined,
  isInNamespace: boolean,
): Expr {
  const [kind, otherKind] = source.kinds;
  const pairs: Replacement[] = [
    [nameOfStored(item), rootNamed('holderName', TEXT)],
    [namespaceOfStored(item), isInNamespace ? NAMESPACE_NAME : rootNamed('holderNamespace', TEXT)],
  ];
  if (kind && !otherKind) pairs.push([fieldUnder(item, 'kind'), constantOf(kind.kind)]);
  if (key) pairs.push([key, rootNamed('key', key.type.bits === T.JSON ? TEXT : key.type)]);
  return replaced(withNamespaceObject(message), ...pairs);
}

function whenAndMessage(
  when: Expr,
  message: Expr,
  setting: DraftSetting,
): Pick<RuleBody, 'when' | 'message'> {
  const parts = message.op === 'text' ? message.args : [message];
  const told = joinText(parts.map((part) => (isOpen(part) ? rootNamed('holder', TEXT) : part)));
  const draft = readyToPrint({ tests: [when], values: [told] }, setting);
  const template = parts.every(isOpen) ? undefined : printedMessage(draft.values[0], draft.printer);
  if (template !== undefined && parts.some(isOpen))
    setting.notes.push("a unique rule's message names the holder where the Rego's says more about it");
  if (template === undefined)
    setting.notes.push(
      "a unique rule's message is Tallygate's own, since the Rego's needs more than the key and its holder",
    );
  return { when: printedConditions(draft.tests, draft.printer), message: template };
}

function uniqueOver(scan: StoredScan, given: Query, setting: DraftSetting): (() => RuleBody) | undefined {
  const { clauses } = given;
  const judgesUpdates = setting.operations.includes('UPDATE');
  const theirLoops = loopsIn(clauses).reduce<LoopClause[]>(
    (found, loop) => (reads(loop.over, scan.item, ...boundBy(found)) ? [...found, loop] : found),
    [],
  );
  const inner = boundBy(theirLoops);
  const pairs = pairedLoops(
    scan,
    theirLoops,
    loopsIn(clauses).filter((loop) => !theirLoops.includes(loop)),
  );
  if (!pairs) return undefined;
  const asOurs = (expr: Expr): Expr => scan.indexed(replaced(expr, ...pairs));
  const keyLoops = loopsIn(clauses).filter((loop) => pairs.some(([, twin]) => same(twin, loop.item)));
  const keyVariables = boundBy(keyLoops);

  const tests = testsIn(clauses);
  const [theirs, ours] = [true, false].map((isTheirs) =>
    tests.filter((test) => reads(test, scan.item, ...inner) === isTheirs),
  ) as [Expr[], Expr[]];
  const ties = theirs.filter((test) => !scan.isIndexable(test, inner));
  const shared = ties
    .map((test) => scan.sidesOf(test, inner))
    .map((sides) => (sides && areAlike(asOurs(sides[0]), sides[1]) ? sides[1] : undefined));
  const [exclusion, otherExclusion] = ties.filter((_, at) => !shared[at]);
  const differences = exclusion && scan.differencesIn(exclusion);
  // Rego that doesn't leave the object itself out denies each update of it, which an index wouldn't.
  if (otherExclusion || (exclusion ? !differences : judgesUpdates)) return undefined;
  const per = shared.filter((field) => field && same(field, NAMESPACE_NAME));
  const parts = shared.flatMap((field) => (field && !per.includes(field) ? field : []));
  const [firstPart] = parts;
  if (!firstPart) return undefined;
  const key = parts.length > 1 ? arrayOf(parts) : firstPart;

  // A test of one side's keys holds for the other's too, since they are equal. Any other must be made of both sides.
  const sides = [
    theirs.filter((test) => !ties.includes(test)).map(asOurs),
    ours.map(withNamespaceObject),
  ] as const;
  const isOnBothSides = (test: Expr): boolean =>
    sides.every((side) => side.some((other) => areAlike(other, test)));
  const placeholders = parts.map((part): Replacement => [part, freshVariable(part.type, 'key')]);
  const isAboutKey = (test: Expr): boolean =>
    [...replaced(test, ...placeholders).free].every(
      (id) => id === 'params' || placeholders.some(([, one]) => one.free.has(id)),
    );
  const keyTests = sides.flat().filter((test) => reads(test, ...keyVariables));
  if (!keyTests.every((test) => isOnBothSides(test) || isAboutKey(test))) return undefined;

  const [where, conditions] = sides.map((side) => side.filter((test) => !keyTests.includes(test))) as [
    Expr[],
    Expr[],
  ];
  const otherLoops = loopsIn(clauses).filter(
    (loop) => !theirLoops.includes(loop) && !keyLoops.includes(loop),
  );
  const when = holds([...otherLoops, ...conditions]);
  const ownKey = keyLoops.length > 0 && parts.length === 1 ? firstPart : undefined;
  const agreed = ties.map((test) => scan.sidesOf(test, inner)).filter((pair) => pair !== undefined);
  const message = withHolder(replaced(get(given.value, FIRST), ...agreed), scan, ownKey, per.length > 0);
  if (isOpen(when) || readsCluster(key)) return undefined;

  return () => {
    const wording = whenAndMessage(when, message, setting);
    const variable = (expr: Expr, hint: string): string => {
      const { values, printer } = readyToPrint({ tests: [], values: [expr] }, setting);
      return isIndexPath(expr)
        ? (printer.wholePath(values[0], hint) ?? '')
        : printer.variable(values[0], hint);
    };
    const guards = where.filter((test) => isOnBothSides(test) && (test.op === 'has' || key.op !== 'get'));
    const keys = { clauses: withTestsEarly([...guards, ...keyLoops, ...keyTests]), value: key };
    const isDefaultOwner =
      !differences || (scan.isMatchedBy(setting) && scan.isIdentity([...differences, ...(per as Expr[])]));
    const [ownerPath, otherField] = differences ?? [];
    const owner =
      otherField && differences
        ? choose(conjunction(...differences.map(has)), arrayOf(differences), constantOf(null))
        : ownerPath;
    return {
      when: wording.when,
      unique: {
        of: scan.filterFor(where, setting),
        per: per.length > 0 ? ['namespace'] : undefined,
        keys: [pathOfKeys(keys) ?? `${variable(resultsOf(keys), 'keys')}[*]`],
        owner: isDefaultOwner || !owner ? undefined : variable(owner, 'owner'),
        onUpdate: judgesUpdates ? 'AllKeys' : undefined,
      },
      message: wording.message,
    };
  };
}
