import type { Progress } from '../audit/results.js';
import { numeral, printable, truncate } from '../util/text.js';
import { terminalOf, gauge } from './terminal.js';

const REDRAW_MS = 80;
const WIDTH = 24;
const CLEAR_LINE = '\r\x1b[K';

/** One line that is drawn over itself on a terminal, and nothing anywhere else. */
export class ProgressBar {
  private drawnAt?: number;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  readonly show = ({ subject, done, total }: Progress): void => {
    const now = performance.now();
    if (!this.stream.isTTY || process.env.TERM === 'dumb') return;
    if (this.drawnAt !== undefined && now - this.drawnAt < REDRAW_MS) return;
    this.drawnAt = now;
    const amount = total
      ? `${gauge(done / total, WIDTH)} ${numeral(done)} of ${numeral(total)}`
      : `${numeral(done)} read`;
    const line = `${amount}  ${printable(subject)}`;
    this.stream.write(CLEAR_LINE + truncate(line, terminalOf(this.stream).columns - 1));
  };

  clear(): void {
    if (this.drawnAt !== undefined) this.stream.write(CLEAR_LINE);
    this.drawnAt = undefined;
  }
}
