import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { InputError, messageOf } from '../util/errors.js';

// Small enough that a block is garbage before it can be promoted.
const BLOCK_CHARACTERS = 48 * 1024;
const BLOCKS_IN_MEMORY = 32;

/** A queue of JSON values that overflows into a temporary file. The file has no name, so nothing is left behind. */
export class Spool<Item> {
  private open: string[] = [];
  private openCharacters = 0;
  /** Each as its text or, once on disk, its length in bytes. */
  private readonly blocks: (string | number)[] = [];
  private file?: number;

  push(item: Item): void {
    const text = JSON.stringify(item);
    this.open.push(text);
    this.openCharacters += text.length;
    if (this.openCharacters >= BLOCK_CHARACTERS) this.seal();
  }

  /** Gives everything back in order, once. */
  *drain(): Generator<Item> {
    this.seal();
    let position = 0;
    try {
      for (const block of this.blocks.splice(0)) {
        if (typeof block === 'string') {
          yield* JSON.parse(block) as Item[];
        } else if (this.file !== undefined) {
          const bytes = Buffer.allocUnsafe(block);
          position += readSync(this.file, bytes, 0, block, position);
          yield* JSON.parse(bytes.toString()) as Item[];
        }
      }
    } finally {
      if (this.file !== undefined) closeSync(this.file);
      this.file = undefined;
    }
  }

  private seal(): void {
    const text = `[${this.open.join(',')}]`;
    this.open = [];
    this.openCharacters = 0;
    this.blocks.push(this.blocks.length < BLOCKS_IN_MEMORY ? text : this.store(Buffer.from(text)));
  }

  private store(bytes: Buffer): number {
    try {
      if (this.file === undefined) {
        const path = join(tmpdir(), `tallygate-${randomUUID()}`);
        this.file = openSync(path, 'wx+', 0o600);
        unlinkSync(path);
      }
      writeFileSync(this.file, bytes);
      return bytes.length;
    } catch (error) {
      throw new InputError(
        `can't write a temporary file: ${messageOf(error)}; set TMPDIR to a directory with room`,
      );
    }
  }
}
