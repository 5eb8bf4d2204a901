import { SyntaxProblem } from '../../util/errors.js';
import { quoteText } from './meter.js';
import { problemAt, tokenAt, type CelToken } from './syntax/tokens.js';
import {
  childrenOf,
  RELATION_OPERATORS,
  type BinaryOperator,
  type Node,
  type NodeShape,
} from './syntax/tree.js';

export { childrenOf, literalText, sizeOf, type Node, type NodeOf } from './syntax/tree.js';

const MAX_LENGTH = 100_000;
const MAX_NODES = 5000;
const MAX_DEPTH = 250;
const SPLIT_IT = 'split it into variables';

/** CEL also reserves `namespace`, which is a root here. */
const RESERVED = new Set(
  'as break const continue else for function if import let loop package return var void while'.split(' '),
);

/** From the loosest to the tightest. */
const LEVELS: readonly (readonly BinaryOperator[])[] = [
  ['||'],
  ['&&'],
  RELATION_OPERATORS,
  ['+', '-'],
  ['*', '/', '%'],
];

const tooDeep = (offset: number): SyntaxProblem =>
  new SyntaxProblem(`the expression is nested more than ${MAX_DEPTH} deep; ${SPLIT_IT}`, offset);

const isBoolLiteral = (node: Node): boolean => node.op === 'value' && typeof node.args === 'boolean';

/**
 * CEL reads `a == b < c` as `(a == b) < c`, which only makes sense if `c` is made of bools. Policies have been able
 * to mean `a == (b < c)` by it, and still do unless a literal shows otherwise.
 */
function comparesWithRelation([a, b]: readonly [Node, Node], op: BinaryOperator, c: Node): boolean {
  if (op === '==' || op === '!=' || (a.op === 'value' && !isBoolLiteral(a))) return false;
  if (isBoolLiteral(a) && ['value', 'list', 'map'].includes(b.op) && !isBoolLiteral(b)) return true;
  const parts = c.op === 'list' ? c.args : c.op === 'map' ? c.args.map(([key]) => key) : [c];
  return !parts.some(isBoolLiteral);
}

class Parser {
  private token: CelToken;
  private previousEnd = 0;
  private nodes = 0;
  private depth = 0;

  constructor(
    private readonly source: string,
    private readonly rawEscapes: boolean,
  ) {
    this.token = tokenAt(source, 0, rawEscapes);
  }

  whole(): Node {
    const tree = this.expression();
    if (this.token.type !== 'end') throw this.unexpected('an operator');
    checkDepth(tree, 0);
    return tree;
  }

  private expression(): Node {
    if (++this.depth > MAX_DEPTH) throw tooDeep(this.token.start);
    const { start } = this.token;
    let node = this.binary(0);
    if (this.skip('?')) {
      const yes = this.expression();
      this.expect(':');
      node = this.node({ op: '?:', args: [node, yes, this.expression()] }, start);
    }
    this.depth--;
    return node;
  }

  private binary(level: number): Node {
    const operators = LEVELS[level];
    if (!operators) return this.unary();
    const { start } = this.token;
    let left = this.binary(level + 1);
    for (let isChain = false; ; isChain = true) {
      const op = operators.find((one) => this.skip(one));
      if (!op) return left;
      const right = this.binary(level + 1);
      if (isChain && (left.op === '==' || left.op === '!=') && comparesWithRelation(left.args, op, right)) {
        const [first, second] = left.args;
        const relation = this.node({ op, args: [second, right] }, second.start);
        left = { ...left, args: [first, relation], end: relation.end };
      } else left = this.node({ op, args: [left, right] }, start);
    }
  }

  private unary(): Node {
    const signs: CelToken[] = [];
    while (this.isAt('!') || this.isAt('-')) signs.push(this.advance());
    return signs.reduceRight(
      (args, { text, start }) => this.node({ op: text === '!' ? '!_' : '-_', args }, start),
      this.member(),
    );
  }

  private member(): Node {
    const { start } = this.token;
    for (let node = this.primary(); ;) {
      if (this.skip('.')) node = this.selection(node, start);
      else if (this.skip('[')) {
        const op = this.skip('?') ? '[?]' : '[]';
        const index = this.expression();
        this.expect(']');
        node = this.node({ op, args: [node, index] }, start);
      } else return node;
    }
  }

  private selection(parent: Node, start: number): Node {
    const op = this.skip('?') ? '.?' : '.';
    const { type, text, start: pos } = this.token;
    if (type !== 'name' && type !== 'field') throw this.unexpected("a field's name");
    this.advance();
    if (type === 'name' && op === '.' && this.skip('('))
      return this.node({ op: 'rcall', args: [text, parent, this.callArguments()] }, start, pos);
    return this.node({ op, args: [parent, type === 'field' ? text.slice(1, -1) : text] }, start, pos);
  }

  private primary(): Node {
    const { type, value = null, start } = this.token;
    if (type === 'literal') {
      this.advance();
      return this.node({ op: 'value', args: value }, start);
    }
    if (this.skip('(')) {
      const inner = this.expression();
      this.expect(')');
      return inner;
    }
    if (this.skip('[')) return this.node({ op: 'list', args: this.until(']', () => this.item()) }, start);
    if (this.skip('{')) return this.node({ op: 'map', args: this.until('}', () => this.entry()) }, start);

    this.skip('.');
    if (this.token.type !== 'name') throw this.unexpected('a value');
    const { text: name, start: pos } = this.advance();
    if (RESERVED.has(name)) throw new SyntaxProblem(`"${name}" is a reserved word; choose another name`, pos);
    if (this.skip('(')) return this.node({ op: 'call', args: [name, this.callArguments()] }, start, pos);
    return this.node({ op: 'id', args: name }, start, pos);
  }

  private item(): Node {
    const { start } = this.token;
    return this.skip('?') ? this.node({ op: '?_', args: this.expression() }, start) : this.expression();
  }

  private entry(): [Node, Node] {
    const isOptional = this.skip('?');
    const key = this.expression();
    this.expect(':');
    const value = this.expression();
    return [key, isOptional ? this.node({ op: '?_', args: value }, value.start) : value];
  }

  private callArguments(): Node[] {
    return this.until(')', () => this.expression());
  }

  private until<Part>(closer: string, part: () => Part): Part[] {
    const parts: Part[] = [];
    if (closer === ')' || !this.skip(',')) {
      while (!this.isAt(closer)) {
        parts.push(part());
        if (!this.skip(',')) break;
      }
    }
    this.expect(closer);
    return parts;
  }

  /** It ends with the last token that was taken. */
  private node(shape: NodeShape, start: number, pos = start): Node {
    if (++this.nodes > MAX_NODES)
      throw new SyntaxProblem(`the expression has too many parts; ${SPLIT_IT}`, pos);
    return { ...shape, start, end: this.previousEnd, pos };
  }

  private isAt(symbol: string): boolean {
    return this.token.type === 'symbol' && this.token.text === symbol;
  }

  private advance(): CelToken {
    const { token } = this;
    this.previousEnd = token.end;
    this.token = tokenAt(this.source, token.end, this.rawEscapes);
    return token;
  }

  private skip(symbol: string): boolean {
    if (!this.isAt(symbol)) return false;
    this.advance();
    return true;
  }

  private expect(symbol: string): void {
    if (!this.skip(symbol)) throw this.unexpected(`"${symbol}"`);
  }

  private unexpected(wanted: string): SyntaxProblem {
    const { type, text, start } = this.token;
    const found = type === 'end' ? '' : `, but found ${quoteText(text)}`;
    return problemAt(`expected ${wanted}${found}`, this.source, start);
  }
}

/** Bounds `a + b + c + ...` and `a.b.c...`, which the parser builds without recursion and so doesn't count. */
function checkDepth(node: Node, depth: number): void {
  if (depth > MAX_DEPTH) throw tooDeep(node.start);
  for (const child of childrenOf(node)) checkDepth(child, depth + 1);
}

/** The syntax tree. Throws a `SyntaxProblem`. */
export function parseCel(source: string): Node {
  if (source.length > MAX_LENGTH)
    throw new SyntaxProblem(`the expression is longer than ${MAX_LENGTH} characters; ${SPLIT_IT}`);
  try {
    return new Parser(source, false).whole();
  } catch (problem) {
    // Policies have been able to write r'it\'s', although in CEL that string ends at the second quote.
    if (!/\\['"\r\n]/.test(source)) throw problem;
    try {
      return new Parser(source, true).whole();
    } catch {
      throw problem;
    }
  }
}
