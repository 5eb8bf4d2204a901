import { SyntaxProblem } from '../../util/errors.js';
import { fail, CelError, Meter, type OuterBudget } from './meter.js';
import type { Node } from './parse.js';
import { celKindOf, Optional, type Kind, type StaticKind, type Val } from './values.js';

export interface CelSource {
  root(name: string): Val;
  variable(name: string): Val;
}

/** The state of one evaluation. */
export class Frame extends Meter {
  /** One for each bound name and root; `undefined` until it is first read. */
  readonly slots: (Val | undefined)[] = [];

  constructor(
    readonly source: CelSource,
    outer?: OuterBudget,
  ) {
    super(outer);
  }
}

export type Run<T = Val> = (frame: Frame) => T;

/** A compiled expression. */
export interface Code {
  readonly kind: StaticKind;
  readonly run: Run;
  /** Its value, if it is a literal. */
  readonly constant?: Val;
}

/** What an expression can refer to, at one place in it. */
export interface CelScope {
  readonly source: string;
  readonly variables: ReadonlySet<string>;
  readonly names: ReadonlyMap<string, Code>;
  /** The names that were there before the expression bound any. */
  readonly roots: ReadonlyMap<string, Code>;
  newSlot(): number;
  compile(node: Node, scope: CelScope): Code;
}

export const constant = (value: Val): Code => ({ kind: celKindOf(value), run: () => value, constant: value });

export const withName = (scope: CelScope, name: string, code: Code): CelScope => ({
  ...scope,
  names: new Map(scope.names).set(name, code),
});

/** A name whose value is computed when it is first read. */
export const lazySlot = (slot: number, { kind, run }: Code): Code => ({
  kind,
  run: (frame) => {
    const known = frame.slots[slot];
    return known === undefined ? (frame.slots[slot] = run(frame)) : known;
  },
});

const LONGEST_EXCERPT = 80;

/** A node's own text, for messages. */
export function excerpt(node: Node, { source }: CelScope): string {
  const text = source.slice(node.start, node.end).replace(/\s+/g, ' ');
  return text.length > LONGEST_EXCERPT ? `...${text.slice(-LONGEST_EXCERPT)}` : text;
}

/** Compiles a node, refusing one that evidently is none of `kinds`. */
export function compileAs(node: Node, scope: CelScope, ...kinds: readonly Kind[]): Code {
  const code = scope.compile(node, scope);
  if (code.kind === 'dyn' || kinds.includes(code.kind)) return code;
  throw new SyntaxProblem(
    `expected ${kinds.join(' or ')}, but ${excerpt(node, scope)} is ${code.kind}`,
    node.start,
  );
}

export function compileCondition(node: Node, scope: CelScope): Run<boolean> {
  const { run } = compileAs(node, scope, 'bool');
  const text = excerpt(node, scope);
  return (frame) => {
    const value = run(frame);
    return typeof value === 'boolean' ? value : fail(`expected bool, but ${text} is ${celKindOf(value)}`);
  };
}

/** Throwing and catching takes about as long as this many operators. */
const STEPS_PER_FAILURE = 60;

/** Runs a condition whose failure may turn out not to matter. Any other error passes through. */
export function resultOrError(condition: Run<boolean>, frame: Frame): boolean | CelError {
  try {
    return condition(frame);
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    frame.spend(STEPS_PER_FAILURE);
    return error;
  }
}

export function compileOptional(node: Node, scope: CelScope): Run<Optional> {
  const { run } = compileAs(node, scope, 'optional');
  const text = excerpt(node, scope);
  return (frame) => {
    const value = run(frame);
    if (value instanceof Optional) return value;
    return fail(`expected optional, but ${text} is ${celKindOf(value)}; select its field with .?`);
  };
}
