// The names that printed expressions can use. A part that is used twice, or that is a rule, is computed once under a
// name: as a variable of the policy, or with `cel.bind` in the loop that it depends on. Both are computed only when
// they are read, so either can stand ahead of its guards.
import { ROOTS } from '../../../../expression/context.js';
import { TYPE_NAMES } from '../../../../expression/cel/type-names.js';
import { cel, commaSeparated, raw, type CelExpr } from '../../../cel-printer.js';
import { idOf, isLoop, isVariableId, partsOf, type Expr } from '../model/expr.js';
import { T } from '../model/types.js';
import { usesIn } from './guards.js';
import { unusedName, type PolicyVariables } from './variables.js';

/** Roots that only a part of a rule has, and that no variable can read. */
const LOCAL_ROOTS = ['node', 'current', 'total', 'key', 'holder', 'holderName', 'holderNamespace'];
const TAKEN = new Set([...ROOTS, ...TYPE_NAMES, 'node', 'field', 'rego', 'cel', 'regex', 'base64']);
/** In nodes. Anything smaller is easier to read again than to look up. */
const WORTH_A_NAME = { value: 4, test: 16 };

interface Frame {
  /** By the variables' ids. */
  readonly names: ReadonlyMap<string, string>;
  /** By the parts' keys. */
  readonly bound: Map<string, { name: string; value: CelExpr }>;
}

export interface Within<Result> {
  readonly result: Result;
  /** Puts what was named inside around an expression. Undefined if nothing was. */
  readonly bind: ((body: CelExpr) => CelExpr) | undefined;
}

export class PrintScope {
  readonly #uses: ReadonlyMap<string, number>;
  readonly #paths = new Map<string, string>();
  readonly #hidden: Frame[] = [];
  /** The first is the rule's own, which has its `forEach` element. */
  #frames: Frame[] = [{ names: new Map(), bound: new Map() }];

  constructor(
    readonly variables: PolicyVariables,
    exprs: readonly Expr[],
    element?: Expr,
  ) {
    this.#uses = usesIn(exprs);
    if (element) this.#frames = [this.frameFor([element])];
  }

  nameOf(variable: Expr): string {
    const name = this.#frames.findLast(({ names }) => names.has(idOf(variable)))?.names.get(idOf(variable));
    if (name === undefined) throw new Error(`the variable ${variable.name ?? ''} is not in scope`);
    return name;
  }

  within<Result>(variables: readonly Expr[], print: () => Result): Within<Result> {
    const frame = this.frameFor(variables);
    this.#frames.push(frame);
    const result = print();
    this.#frames.pop();
    const bind = (body: CelExpr): CelExpr =>
      [...frame.bound.values()].reduceRight(
        (inner, { name, value }) => cel`cel.bind(${commaSeparated([cel`${name}, ${value}`, inner])})`,
        body,
      );
    return { result, bind: frame.bound.size > 0 ? bind : undefined };
  }

  /** Whether it can be a variable of the policy. */
  isOutsideLoops(expr: Expr): boolean {
    return this.levelOf(expr) === 0;
  }

  deservesName(expr: Expr): boolean {
    const level = this.levelOf(expr);
    if (level === undefined || expr.op === 'var' || expr.op === 'root') return false;
    if (expr.isRule && level === 0) return true;
    const isSmall = expr.size < WORTH_A_NAME[expr.type.bits === T.BOOL ? 'test' : 'value'];
    if (isSmall || ['get', 'has', 'truthy', 'not', 'is'].includes(expr.op)) return false;
    if ((this.#uses.get(expr.key) ?? 0) > 1) return true;
    // A loop that doesn't depend on the loop around it is run once.
    const isInvariant = level < this.#frames.length - 1 && expr.op !== 'some';
    return (
      (isInvariant ||
        (level === 0 &&
          expr.name !== undefined &&
          expr.op !== 'some' &&
          expr.op !== 'and' &&
          expr.op !== 'or')) &&
      [...partsOf(expr).values()].some(isLoop)
    );
  }

  /** The path of a variable that holds it. */
  variableFor(expr: Expr, hint: string, define: () => Parameters<PolicyVariables['define']>[1]): string {
    const path =
      this.#paths.get(expr.key) ??
      this.variables.define(hint, this.atLevel(0, define), [...expr.free].some(isVariableId));
    this.#paths.set(expr.key, path);
    return path;
  }

  /** A name for what `print` gives. */
  nameFor(expr: Expr, hint: string, print: () => CelExpr): CelExpr {
    const level = this.levelOf(expr) ?? 0;
    const frame = this.#frames[level];
    if (level === 0 || !frame) return raw(this.variableFor(expr, hint, () => ({ cel: print().text })));
    let binding = frame.bound.get(expr.key);
    if (!binding) {
      const value = this.atLevel(level, print);
      frame.bound.set(expr.key, (binding = { name: unusedName(hint, (name) => this.isTaken(name)), value }));
    }
    return raw(binding.name);
  }

  /** Of the innermost frame that it reads. Undefined if it can't be named. */
  private levelOf({ free }: Expr): number | undefined {
    if (LOCAL_ROOTS.some((root) => free.has(root))) return undefined;
    return Math.max(
      0,
      this.#frames.findLastIndex(({ names }) => [...names.keys()].some((id) => free.has(id))),
    );
  }

  /** The frames further in stay out of sight, but their names stay taken, since they are in scope where the result is used. */
  private atLevel<Result>(level: number, print: () => Result): Result {
    const hidden = this.#frames.splice(level + 1);
    this.#hidden.push(...hidden);
    try {
      return print();
    } finally {
      this.#hidden.length -= hidden.length;
      this.#frames.push(...hidden);
    }
  }

  private isTaken(name: string, frames = [...this.#frames, ...this.#hidden]): boolean {
    return (
      TAKEN.has(name) ||
      frames.some(
        ({ names, bound }) =>
          [...names.values()].includes(name) || [...bound.values()].some((one) => one.name === name),
      )
    );
  }

  private frameFor(variables: readonly Expr[]): Frame {
    const names = new Map<string, string>();
    for (const variable of variables) {
      const hint = TAKEN.has(variable.name ?? '') ? `${variable.name ?? ''}Item` : (variable.name ?? 'item');
      names.set(
        idOf(variable),
        unusedName(hint, (name) => this.isTaken(name, this.#frames) || [...names.values()].includes(name)),
      );
    }
    return { names, bound: new Map() };
  }
}
