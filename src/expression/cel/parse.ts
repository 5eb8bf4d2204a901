import { Environment, EvaluationError, ParseError, type ASTNode } from '@marcbachmann/cel-js';
import { SyntaxProblem } from '../../util/errors.js';

export type Node = ASTNode;
export type NodeOf<Op extends Node['op']> = Extract<Node, { op: Op }>;

const MAX_LENGTH = 100_000;
const MAX_NODES = 5000;
const MAX_DEPTH = 250;
const SPLIT_IT = 'split it into variables';

const parser = new Environment({
  enableOptionalTypes: true,
  limits: {
    maxAstNodes: MAX_NODES,
    maxDepth: MAX_DEPTH,
    maxListElements: MAX_NODES,
    maxMapEntries: MAX_NODES,
  },
});

// CEL reserves `namespace`. It is parsed under a name of the same length, so that every offset holds.
const STAND_IN = 'namespac_';
const TEXT_COMMENT_OR_NAMESPACE = /("""|'''|"|')(?:\\[^]?|(?!\1)[^\\])*(?:\1|$)|\/\/.*|\bnamespace\b/g;

const HINTS: readonly (readonly [RegExp, string])[] = [
  [/^=/, 'compare with =='],
  [/^(&|and\b)/, 'join conditions with &&'],
  [/^(\||or\b)/, 'join alternatives with ||'],
  [/^\$/, 'CEL paths start with the root itself, such as object'],
  [/^\*/, 'visit items with all(), exists() or map()'],
  [/^\?/, 'give a default with .?field.orValue(default)'],
  [/^\\/, "write a backslash twice, or use a raw string such as r'\\d+'"],
  [/^$/, 'the expression ends too early'],
];

/** The syntax tree. Every node's `start` and `end` count characters into `source`. */
export function parseCel(source: string): Node {
  if (source.length > MAX_LENGTH)
    throw new SyntaxProblem(`the expression is longer than ${MAX_LENGTH} characters; ${SPLIT_IT}`);
  const masked = source.replace(TEXT_COMMENT_OR_NAMESPACE, (found) =>
    found === 'namespace' ? STAND_IN : found,
  );
  try {
    const { ast } = parser.parse(masked);
    restoreNames(ast, source, 0);
    return ast;
  } catch (error) {
    throw explain(error, source);
  }
}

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

/** Also bounds the depth of `a + b + c + ...`, which the parser builds without recursion and so doesn't count. */
function restoreNames(node: Node, source: string, depth: number): void {
  if (depth > MAX_DEPTH) throw tooDeep(node.start);
  if (node.op === 'id') Object.assign(node, { args: source.slice(node.start, node.end) });
  if (node.op === '.' || node.op === '.?') node.args[1] = source.slice(node.pos, node.end);
  for (const child of childrenOf(node)) restoreNames(child, source, depth + 1);
}

const tooDeep = (offset: number): SyntaxProblem =>
  new SyntaxProblem(`the expression is nested more than ${MAX_DEPTH} deep; ${SPLIT_IT}`, offset);

function explain(error: unknown, source: string): unknown {
  if (error instanceof SyntaxProblem) return error;
  // The parser overflows the stack on thousands of `!`, and trips over a few malformed tokens.
  if (!(error instanceof ParseError || error instanceof EvaluationError))
    return error instanceof RangeError ? tooDeep(0) : new SyntaxProblem('this is not a valid CEL expression');
  const offset = error.range?.start ?? 0;
  if (error.code === 'limit_exceeded') {
    if (error.summary.includes('maxDepth')) return tooDeep(offset);
    return new SyntaxProblem(`the expression has too many parts; ${SPLIT_IT}`, offset);
  }
  const hint = HINTS.find(([pattern]) => pattern.test(source.slice(offset)))?.[1];
  const summary = error.summary.replace(/\s/g, ' ').replace(/^./, (first) => first.toLowerCase());
  return new SyntaxProblem(hint ? `${summary}; ${hint}` : summary, offset);
}
