import { styleText } from 'node:util';

export type Style = 'bold' | 'dim' | 'red' | 'yellow' | 'green';

/** Where text is drawn. */
export interface Terminal {
  readonly columns: number;
  readonly paint: (style: Style, text: string) => string;
}

const UNBOUNDED_COLUMNS = 200;
const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];

export function terminalOf(stream: NodeJS.WriteStream): Terminal {
  const hasColors = stream.isTTY && stream.hasColors();
  return {
    columns: (stream.isTTY && stream.columns) || UNBOUNDED_COLUMNS,
    paint: (style, text) => (hasColors ? styleText(style, text) : text),
  };
}

/** The filled part of a bar. Anything above nothing shows. */
export function bar(fraction: number, width: number): string {
  const eighths = fraction > 0 ? Math.max(1, Math.floor(Math.min(fraction, 1) * width * 8)) : 0;
  return '█'.repeat(eighths >> 3) + (EIGHTHS[eighths % 8] ?? '');
}

/** A bar in a frame, so that the empty part shows too. */
export const gauge = (fraction: number, width: number, paint = (text: string) => text): string =>
  `▕${paint(bar(fraction, width).padEnd(width))}▏`;

export const widest = (texts: readonly string[]): number =>
  texts.reduce((width, { length }) => Math.max(width, length), 0);
