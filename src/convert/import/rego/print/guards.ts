// The last pass before printing. Translation guards everything, and this takes out the guards that say nothing new.
// It comes last because afterwards a test can't be moved.
import { CONTAINER_ROOTS } from '../../../../expression/pod-roots.js';
import {
  argAt,
  contains,
  formIn,
  idOf,
  isLoop,
  keepingName,
  node,
  partsOf,
  same,
  type Expr,
} from '../model/expr.js';
import {
  choose,
  conjunction,
  conjuncts,
  disjunction,
  disjuncts,
  negate,
  NO,
  operandsOf,
  pinnedBy,
  textIn,
  YES,
} from '../model/logic.js';
import { loopsIn, queriesOf, rewritten, SET_OF } from '../model/queries.js';
import { T } from '../model/types.js';
import { has, isCallOf, isPartial, rootNamed, stepsOf } from '../model/values.js';

/** How many times each part is an argument of another. */
export function usesIn(exprs: readonly Expr[]): Map<string, number> {
  const [parts, uses] = [new Map<string, Expr>(), new Map<string, number>()];
  for (const expr of exprs) partsOf(expr, parts);
  for (const { key } of [...exprs, ...[...parts.values()].flatMap(({ args }) => args)])
    uses.set(key, (uses.get(key) ?? 0) + 1);
  return uses;
}

/** The value that a test or a loop reads in such a way that nothing comes of it if the value is missing. */
export function readIfPresent(expr: Expr): Expr | undefined {
  const [subject, value] = pinnedBy(expr) ?? [];
  const read =
    value && value.type.bits !== T.NULL
      ? subject
      : ['has', 'truthy', 'some', 'flatMap'].includes(expr.op)
        ? expr.args[0]
        : undefined;
  return read && isPartial(read) ? read : undefined;
}

const withParents = (value: Expr): Expr[] =>
  value.op === 'get' ? [value, ...withParents(argAt(value, 0))] : [value];
export const presencesIn = (test: Expr): Expr[] => withParents(readIfPresent(test) ?? YES).map(has);

/** Whether one of the next tests says that the value is there before any relies on it. */
function isSaidLater(guard: Expr, later: readonly Expr[]): boolean {
  const value = argAt(guard, 0);
  const next = later.find((test) => contains(test, value));
  const read = next && readIfPresent(next);
  return (
    read !== undefined &&
    withParents(read).some((one) => same(one, value)) &&
    !stepsOf(read)[1]
      .slice(stepsOf(value)[1].length)
      .some((key) => contains(key, value))
  );
}

type Facts = ReadonlySet<string>;

const knowing = (facts: Facts, test: Expr): Facts =>
  new Set([
    ...facts,
    test.key,
    ...conjuncts(test).flatMap((one) => [one, ...presencesIn(one)].map(({ key }) => key)),
  ]);
const knowingNot = (facts: Facts, test: Expr): Facts =>
  knowing(facts, conjunction(...disjuncts(test).map(negate)));

/** The three lists of a pod's containers, put together, are a root of their own. */
function asContainers(list: Expr, isInAnyOrder: boolean): Expr | undefined {
  const fields = (list.op === 'concat' ? queriesOf(list) : []).map(({ clauses, value }) => {
    const [loop] = loopsIn(clauses);
    if (!loop || clauses.length > 1 || !same(value, loop.item) || loop.over.type.bits !== T.ARRAY) return '';
    const [base, keys] = stepsOf(loop.over);
    return [idOf(base), ...keys.map(textIn)].join('.');
  });
  const written = (names: readonly string[]): string => (isInAnyOrder ? names.toSorted() : names).join();
  const [root] =
    Object.entries(CONTAINER_ROOTS).find(
      ([, lists]) => written(lists.map((one) => `object.spec.${one}`)) === written(fields),
    ) ?? [];
  return root === undefined ? undefined : { ...rootNamed(root, list.type), isTotal: true };
}

/** `exprs` are tests that hold in turn, and then whatever is evaluated if they all do. */
export class GuardPruner {
  readonly #uses: ReadonlyMap<string, number>;
  readonly #shared = new Map<string, Expr>();

  constructor(exprs: readonly Expr[]) {
    this.#uses = usesIn(exprs);
  }

  /** `next` is what follows the tests, if that may make a guard needless. */
  tests(tests: readonly Expr[], outer: Facts = new Set(), next: readonly Expr[] = []): Expr[] {
    let facts = outer;
    const fresh = tests.flatMap((test) => {
      const pruned = this.pruned(test, facts);
      facts = knowing(facts, test);
      return operandsOf(pruned);
    });
    return fresh.filter(
      (test, at) => test.op !== 'has' || !isSaidLater(test, [...fresh.slice(at + 1), ...next]),
    );
  }

  after(tests: readonly Expr[], expr: Expr): Expr {
    return this.pruned(expr, tests.reduce(knowing, new Set()));
  }

  private pruned(expr: Expr, facts: Facts): Expr {
    if (expr.args.length === 0) return expr;
    if (expr.type.bits === T.BOOL && (facts.has(expr.key) || facts.has(negate(expr).key)))
      return facts.has(expr.key) ? YES : NO;
    // What will be a variable is the same wherever it is used, and so can know nothing of its surroundings.
    const isShared = expr.isRule === true || (expr.size >= 16 && (this.#uses.get(expr.key) ?? 0) > 1);
    if (!isShared) return keepingName(this.prunedParts(expr, facts), expr);
    const done = this.#shared.get(expr.key) ?? this.prunedParts(expr, new Set());
    this.#shared.set(expr.key, done);
    return keepingName(done, expr);
  }

  private prunedParts(expr: Expr, facts: Facts): Expr {
    const at = (position: number, known = facts): Expr => this.pruned(argAt(expr, position), known);
    if (expr.op === 'and') return conjunction(...this.tests(expr.args, facts));
    if (expr.op === 'or')
      return disjunction(
        ...expr.args.map((_, position) =>
          at(position, knowingNot(facts, disjunction(...expr.args.slice(0, position)))),
        ),
      );
    if (expr.op === 'not') return negate(at(0));
    if (expr.op === 'if') {
      const [test, yes, no] = [
        argAt(expr, 0),
        at(1, knowing(facts, argAt(expr, 0))),
        at(2, knowingNot(facts, argAt(expr, 0))),
      ];
      const next =
        yes.op === 'flatMap' && no.op === 'const' && no.type.child().bits === 0 && no.type.bits === T.ARRAY
          ? [yes]
          : [];
      return choose(conjunction(...this.tests([test], facts, next)), yes, no);
    }
    const args = expr.args.map((arg, position) => (isLoop(expr) && position % 3 !== 0 ? arg : at(position)));
    return node(formIn(expr), args, expr.type);
  }
}

export const withContainerRoots = (expr: Expr): Expr =>
  rewritten(expr, (part, again) => {
    if (part.op !== 'some' && !isCallOf(part, SET_OF)) return asContainers(part, false);
    const root = asContainers(argAt(part, 0), true);
    return root && again(node(formIn(part), [root, ...part.args.slice(1)], part.type));
  });
