import { malformed } from '../client/api-error.js';

const NEWLINE = 0x0a;

/**
 * Cuts a byte stream into lines, looking at each byte once. It decodes only whole lines, and in UTF-8 a newline
 * byte is never part of another character, so chunks may end anywhere.
 */
export class LineSplitter {
  private pieces: Buffer[] = [];
  private length = 0;

  constructor(private readonly maxLineBytes: number) {}

  /** Whether the stream so far ends in the middle of a line. */
  get unfinished(): boolean {
    return this.length > 0;
  }

  /** The lines that this chunk completes, except empty ones. */
  *push(chunk: Buffer): Generator<string, void> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.keep(chunk.subarray(start, end));
      start = end + 1;
      if (this.unfinished) yield this.take();
    }
    this.keep(chunk.subarray(start));
  }

  private keep(piece: Buffer): void {
    if (piece.length === 0) return;
    this.length += piece.length;
    if (this.length > this.maxLineBytes) throw malformed(`a line is over ${this.maxLineBytes} bytes`);
    this.pieces.push(piece);
  }

  private take(): string {
    const only = this.pieces.length === 1 ? this.pieces[0] : undefined;
    const line = (only ?? Buffer.concat(this.pieces)).toString();
    this.pieces = [];
    this.length = 0;
    return line;
  }
}
