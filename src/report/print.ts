import { once } from 'node:events';

const WRITE_CHARACTERS = 32 * 1024;

/** Writes to standard output in large pieces, and no faster than they are read. */
export async function printPieces(pieces: Iterable<string> | AsyncIterable<string>): Promise<void> {
  let text = '';
  for await (const piece of pieces) {
    text += piece;
    if (text.length < WRITE_CHARACTERS) continue;
    if (!process.stdout.write(text)) await once(process.stdout, 'drain');
    text = '';
  }
  process.stdout.write(text);
}

export const indentedJson = (report: object): string => JSON.stringify(report, null, 2);
