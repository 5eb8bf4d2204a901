import { readdirSync, statSync, type BigIntStats } from 'node:fs';
import { join } from 'node:path';
import { InputError, messageOf } from '../util/errors.js';

export const STANDARD_INPUT = '-';

/** What positions call a path. */
export const fileNameOf = (path: string): string => (path === STANDARD_INPUT ? '<stdin>' : path);

/** A subdirectory that holds this file is passed over, unless it is named or reached by `dir/...`. */
const IGNORE_FILE = '.tallygateignore';
const EVERYTHING_BELOW = /(^|[/\\])\.\.\.$/;
const READABLE = /\.(ya?ml|json|jsonl|ndjson)$/i;
const REASONS: Partial<Record<string, string>> = {
  ENOENT: 'no such file or directory; check the path',
  ENOTDIR: 'a part of this path is not a directory; check the path',
  EACCES: 'permission denied; make it readable',
  ELOOP: 'this symbolic link leads back to itself; point it at a file',
};

export interface FoundFile {
  readonly path: string;
  /** True if the user named it, false if it was found in a directory. */
  readonly named: boolean;
  /** Absent for standard input, and beside an error. */
  readonly stats?: BigIntStats;
  readonly error?: InputError;
}

export function unreadable(path: string, error: unknown): InputError {
  const { code = '' } = error as NodeJS.ErrnoException;
  return new InputError(`${path}: ${REASONS[code] ?? messageOf(error)}`);
}

/**
 * The files that paths stand for, each once. Directories are searched in depth, in the order of their names. Of the
 * names that start with a dot, only `dotNames` are taken.
 */
export function* findFiles(paths: readonly string[], dotNames: readonly string[] = []): Generator<FoundFile> {
  const seen = new Set<string>();
  for (const path of new Set(paths)) {
    if (path === STANDARD_INPUT) yield { path, named: true };
    else {
      const root = path.replace(EVERYTHING_BELOW, (_, slash: string) => slash || '.');
      yield* visit(root, true, { seen, dotNames, heedsIgnoreFiles: root === path });
    }
  }
}

interface Search {
  readonly seen: Set<string>;
  readonly dotNames: readonly string[];
  readonly heedsIgnoreFiles: boolean;
}

function* visit(path: string, named: boolean, search: Search): Generator<FoundFile> {
  const wanted = named || READABLE.test(path);
  let stats: BigIntStats | undefined;
  let entries: string[] = [];
  try {
    stats = statSync(path, { bigint: true });
    if (stats.isDirectory()) entries = readdirSync(path);
  } catch (error) {
    if (wanted || stats) yield { path, named, error: unreadable(path, error) };
    return;
  }
  if (!named && search.heedsIgnoreFiles && entries.includes(IGNORE_FILE)) return;
  // A pipe that the user names is input, but one that lies in a directory would block for ever.
  if (!stats.isDirectory() && !(named || (wanted && stats.isFile()))) return;

  // Links can lead to a file twice. Its inode identifies it, except on network file systems that have none.
  const identity = stats.ino === 0n ? path : `${String(stats.dev)}:${String(stats.ino)}`;
  if (search.seen.has(identity)) return;
  search.seen.add(identity);
  if (!stats.isDirectory()) yield { path, named, stats };
  // Dot entries are an editor's locks, .git, and the ..data behind a ConfigMap's links.
  for (const entry of entries.sort())
    if (!entry.startsWith('.') || search.dotNames.includes(entry))
      yield* visit(join(path, entry), false, search);
}
