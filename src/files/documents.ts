import { createReadStream } from 'node:fs';
import { InputError } from '../util/errors.js';
import { FileReader } from './file-reader.js';
import { fileNameOf, findFiles, STANDARD_INPUT, unreadable, type FoundFile } from './find-files.js';
import type { LocatedError, Parsed, SourceDocument } from './source.js';

export { formatLocation, type LocateOptions, type Location, type SourceDocument } from './source.js';

export interface ReadOptions {
  /** What `-` reads; the process's standard input by default. */
  readonly stdin?: AsyncIterable<Uint8Array | string>;
  /** Takes a file's error, after which reading goes on with the next file. Without it, the error is thrown. */
  readonly onError?: (error: InputError, source: Pick<SourceDocument, 'file' | 'named'>) => void;
  /** Takes a document's error, after which reading goes on with the file's next document. */
  readonly onBadDocument?: (error: LocatedError) => void;
}

const CHUNK_BYTES = 64 * 1024;

const bytesOf = (content: Uint8Array | string): Uint8Array =>
  typeof content === 'string' ? Buffer.from(content) : content;

function* chunksOf(content: Uint8Array | string): Generator<Uint8Array> {
  const bytes = bytesOf(content);
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
}

function* parse(reader: FileReader, content: Uint8Array | string): Generator<Parsed> {
  for (const chunk of chunksOf(content)) yield* reader.write(chunk);
}

/** The documents of YAML, JSON or JSON Lines as kubectl reads them, with Lists flattened and empty ones left out. */
export function parseDocuments(content: Uint8Array | string, file: string): SourceDocument[] {
  const reader = new FileReader(file);
  return [...parse(reader, content), ...reader.end()].map((parsed) => ({ ...parsed, file, named: true }));
}

/** Like `parseDocuments`, over files, directories and `-`, and without holding a whole file in memory. */
export async function* readDocuments(
  paths: readonly string[],
  { stdin, onError, onBadDocument }: ReadOptions = {},
): AsyncGenerator<SourceDocument> {
  for (const found of findFiles(paths)) {
    const source = { file: fileNameOf(found.path), named: found.named };
    const reader = new FileReader(source.file, onBadDocument);
    try {
      for await (const content of contentOf(found, stdin)) {
        for (const parsed of parse(reader, content)) yield { ...parsed, ...source };
      }
      for (const parsed of reader.end()) yield { ...parsed, ...source };
    } catch (error) {
      if (!onError || !(error instanceof InputError)) throw error;
      onError(error, source);
    }
  }
}

async function* contentOf(
  { path, error }: FoundFile,
  stdin: ReadOptions['stdin'],
): AsyncGenerator<Uint8Array | string> {
  if (error) throw error;
  try {
    yield* path === STANDARD_INPUT ? (stdin ?? process.stdin) : createReadStream(path);
  } catch (cause) {
    throw unreadable(path, cause);
  }
}
