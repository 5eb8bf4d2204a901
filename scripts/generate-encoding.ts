// Rewrites the table of how Go encodes each field, from checkouts of two repositories at the release of the built-in
// kinds: npx tsx scripts/generate-encoding.ts <kubernetes/api> <kubernetes/apimachinery>
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TYPES } from '../src/k8s/builtins.generated.js';

interface GoField {
  readonly name: string;
  readonly isPointer: boolean;
  readonly options: readonly string[];
}

const STRUCT = /^type (\w+) struct \{\n([^]*?)^\}/gm;
const FIELD = /^\t(?:\w+\s+)?(\*?)([\w.[\]*]+)\s+`[^`]*?json:"([^"]*)"/gm;

const [api, apimachinery] = process.argv.slice(2);
if (!api || !apimachinery)
  throw new Error('name the checkouts of kubernetes/api and kubernetes/apimachinery');

const packages = new Map<string, Map<string, string>>();
function structsOf(group: string, version: string): Map<string, string> {
  const folder =
    group === 'meta' ? join(apimachinery!, 'pkg/apis/meta', version) : join(api!, group, version);
  if (!packages.has(folder)) {
    const files = existsSync(folder) ? readdirSync(folder).filter((name) => /^types.*\.go$/.test(name)) : [];
    const source = files.map((name) => readFileSync(join(folder, name), 'utf8')).join('\n');
    packages.set(folder, new Map(Array.from(source.matchAll(STRUCT), ([, name, body]) => [name!, body!])));
  }
  return packages.get(folder)!;
}

function fieldsOf(structs: Map<string, string>, struct: string): GoField[] {
  return [...(structs.get(struct) ?? '').matchAll(FIELD)].flatMap(([, pointer, type, tag]) => {
    const [name = '', ...options] = tag!.split(',');
    return name === '' ? fieldsOf(structs, type!) : [{ name, isPointer: pointer === '*', options }];
  });
}

/** `omitempty` means nothing for a struct, and these types of the table are all structs in Go. */
const isStruct = (notation = ''): boolean =>
  /^(quantity|int-or-string|date-time|any|\w+\.\w+\.\w+)$/.test(notation);

const rows = TYPES.flatMap(([type, definition]) => {
  const [group = '', version = '', struct = ''] = type.split('.');
  const structs = structsOf(group, version);
  if (!structs.has(struct)) return [];
  const notations = new Map(definition.split(' ').map((field) => field.split(':') as [string, string]));
  const marked = fieldsOf(structs, struct).flatMap(({ name, isPointer, options }) => {
    const isOmitted = options.includes('omitempty') && (isPointer || !isStruct(notations.get(name)));
    const marks = `${isPointer ? '*' : ''}${isOmitted || options.includes('omitzero') ? '' : '!'}`;
    return marks && notations.has(name) ? [name + marks] : [];
  });
  return `  ${JSON.stringify([type, marked.sort().join(' ')])},\n`;
});

writeFileSync(
  new URL('../src/k8s/api-server/encoding.generated.ts', import.meta.url),
  `// Written by scripts/generate-encoding.ts. Do not edit; read it through encoding.ts.
export const ENCODINGS: readonly (readonly [type: string, fields: string])[] = [\n${rows.join('')}];\n`,
);
