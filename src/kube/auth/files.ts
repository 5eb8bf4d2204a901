import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { delimiter } from 'node:path';
import { LineCounter, isScalar, parseAllDocuments, visit, type Document } from 'yaml';
import { decoderFor } from '../../util/encoding.js';
import { isObject, listAt, own, textAt, type JsonObject, type Value } from '../../util/json.js';
import { suggestion } from '../../util/suggest.js';

export interface KubeconfigFile {
  readonly path: string;
  readonly content: JsonObject;
}

/** A cluster, user or context, not yet checked. Its relative paths start at its own file. */
export interface Entry {
  readonly path: string;
  readonly type: 'cluster' | 'user' | 'context';
  readonly name: string;
  readonly fields: Value;
}

function decoded(bytes: Buffer, path: string): string {
  try {
    return decoderFor(bytes).decode(bytes);
  } catch {
    throw new Error(`${path} is not UTF-8 or UTF-16 text; save it as UTF-8`);
  }
}

/** As in kubectl, only the first document counts, and of two equal keys the last. */
export async function readYamlDocuments(path: string): Promise<Document[]> {
  const bytes = await readFile(path);
  const lineCounter = new LineCounter();
  const text = decoded(bytes, path).replace(/\r\n?/g, '\n');
  const documents = parseAllDocuments(text, { merge: true, uniqueKeys: false, lineCounter });
  const [error] = documents[0]?.errors ?? [];
  // The parser's own message quotes the line, which may hold a token.
  if (error) throw new Error(`${path} is not valid YAML at line ${lineCounter.linePos(error.pos[0]).line}`);
  return documents;
}

export async function readKubeconfig(path: string): Promise<KubeconfigFile> {
  const [document] = await readYamlDocuments(path);
  if (!document) return { path, content: {} };
  // Names and tokens are text even where they look like numbers: 007 is not 7. An extension is a plugin's own data.
  visit(document, {
    Pair: (_, { key }) => (isScalar(key) && key.value === 'extension' ? visit.SKIP : undefined),
    Scalar(_, scalar) {
      if (['number', 'boolean'].includes(typeof scalar.value)) scalar.value = scalar.source;
    },
  });
  const content = (document.toJS() as Value) ?? {};
  if (!isObject(content)) throw new Error(`${path} should be a mapping with clusters, users and contexts`);
  return { path, content };
}

/** Reads one file, or those of a list that exist. */
export async function readKubeconfigs(list: string): Promise<KubeconfigFile[]> {
  // A file named after an EKS cluster's ARN has colons of its own.
  if (!list.includes(delimiter) || existsSync(list)) return [await readKubeconfig(list)];
  const paths = [...new Set(list.split(delimiter))].filter((path) => existsSync(path));
  if (paths.length === 0) throw new Error('none of these files exists');
  return Promise.all(paths.map(readKubeconfig));
}

export const currentContext = (files: readonly KubeconfigFile[]): string | undefined =>
  files.map(({ content }) => textAt(content, 'current-context')).find(Boolean);

/** The first file that has the name gives the whole entry. No other entry is looked into, so it may be broken. */
export function findEntry(
  files: readonly KubeconfigFile[],
  type: Entry['type'],
  name: string,
  isRequired = true,
): Entry {
  const itemsOf = ({ content }: KubeconfigFile) => listAt(content, `${type}s`);
  for (const file of files) {
    const [item, twin] = itemsOf(file).filter((candidate) => textAt(candidate, 'name') === name);
    if (twin) throw new Error(`${file.path} has two ${type}s named "${name}"; remove or rename one`);
    if (item) return { path: file.path, type, name, fields: own(item, type) };
  }
  if (!isRequired) return { path: '', type, name, fields: {} };
  const names = files.flatMap(itemsOf).flatMap((item) => textAt(item, 'name') ?? []);
  throw new Error(`the ${type} "${name}" is not among its ${type}s${suggestion(name, names)}`);
}
