import type { CelLiteral } from './literals.js';

export const RELATION_OPERATORS = ['==', '!=', '<', '<=', '>', '>=', 'in'] as const;

export type BinaryOperator = (typeof RELATION_OPERATORS)[number] | '||' | '&&' | '+' | '-' | '*' | '/' | '%';

interface Shape<Op, Args> {
  readonly op: Op;
  readonly args: Args;
}

type Pair = {
  [Op in BinaryOperator | '[]' | '[?]']: { readonly op: Op; readonly args: readonly [Node, Node] };
}[BinaryOperator | '[]' | '[?]'];

export type NodeShape =
  | Shape<'value', CelLiteral>
  | Shape<'id', string>
  | Shape<'.', readonly [Node, string]>
  | Shape<'.?', readonly [Node, string]>
  | Pair
  | { readonly op: '!_'; readonly args: Node }
  | { readonly op: '-_'; readonly args: Node }
  // An optional that is left out when it is empty: the item of `[?a]`, or the value of `{?k: v}`.
  | { readonly op: '?_'; readonly args: Node }
  | Shape<'?:', readonly [Node, Node, Node]>
  | Shape<'list', readonly Node[]>
  | Shape<'map', readonly (readonly [Node, Node])[]>
  | Shape<'call', readonly [string, readonly Node[]]>
  | Shape<'rcall', readonly [string, Node, readonly Node[]]>;

/** The numbers count characters into the source. `pos` is where the name of a field, a method or a variable starts. */
export type Node = NodeShape & { readonly start: number; readonly end: number; readonly pos: number };
export type NodeOf<Op extends Node['op']> = Extract<Node, { op: Op }>;

export function childrenOf(node: Node): readonly Node[] {
  switch (node.op) {
    case 'value':
    case 'id':
      return [];
    case '.':
    case '.?':
      return [node.args[0]];
    case '!_':
    case '-_':
    case '?_':
      return [node.args];
    case 'call':
      return node.args[1];
    case 'rcall':
      return [node.args[1], ...node.args[2]];
    case 'map':
      return node.args.flat();
    default:
      return node.args;
  }
}

export const sizeOf = (node: Node): number => childrenOf(node).reduce((sum, child) => sum + sizeOf(child), 1);

export const literalText = (node: Node | undefined): string | undefined =>
  node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
