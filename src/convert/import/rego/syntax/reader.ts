import { quote } from '../../../../util/text.js';
import type { RegoToken } from './tokens.js';
import { RegoProblem } from './tree.js';

const MAX_NESTING = 100;
/** Braces can open a set, an object, a body or a comprehension, so some text is read twice, and more when nested. */
const MAX_READINGS = 50;

/** No other reading of the text would help. */
class TooInvolvedError extends RegoProblem {}

export class TokenReader {
  #position = 0;
  #depth = 0;
  #readings: number;

  constructor(private readonly tokens: readonly RegoToken[]) {
    this.#readings = MAX_READINGS * tokens.length;
  }

  peek(ahead = 0): RegoToken {
    const token = this.tokens[Math.min(this.#position + ahead, this.tokens.length - 1)];
    if (!token) throw new Error('there is always an end');
    return token;
  }

  next(): RegoToken {
    const token = this.peek();
    if (this.#readings-- < 0)
      throw new TooInvolvedError('too many braces here can be read in two ways', token.at);
    this.#position++;
    return token;
  }

  /** Whether a sign or a keyword comes next. */
  sees(text: string, ahead = 0): boolean {
    const token = this.peek(ahead);
    return token.text === text && token.type !== 'string';
  }

  take(text: string): boolean {
    return this.sees(text) && Boolean(this.next());
  }

  expect(text: string): void {
    if (!this.take(text)) this.fail(quote(text));
  }

  name(): string {
    return this.peek().type === 'name' ? this.next().text : this.fail('a name');
  }

  fail(expected: string): never {
    const { type, text, at } = this.peek();
    throw new RegoProblem(
      `expected ${expected}, not ${type === 'end' ? 'the end of the text' : quote(text)}`,
      at,
    );
  }

  /** Counts a level until the enclosing `nested` ends. */
  deepen(): void {
    if (++this.#depth > MAX_NESTING)
      throw new TooInvolvedError(`this is nested more than ${MAX_NESTING} levels deep`, this.peek().at);
  }

  nested<Result>(read: () => Result): Result {
    const depth = this.#depth;
    try {
      this.deepen();
      return read();
    } finally {
      this.#depth = depth;
    }
  }

  /** The first reading that works. If neither does, the error of the one that got further. */
  either<Result>(first: () => Result, second: () => Result): Result {
    const start = this.#position;
    try {
      return first();
    } catch (one) {
      if (!(one instanceof RegoProblem) || one instanceof TooInvolvedError) throw one;
      this.#position = start;
      try {
        return second();
      } catch (other) {
        const isNearer =
          other instanceof RegoProblem &&
          !(other instanceof TooInvolvedError) &&
          (other.at?.offset ?? 0) <= (one.at?.offset ?? 0);
        throw isNearer ? one : other;
      }
    }
  }
}
