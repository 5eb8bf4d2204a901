import { readdirSync, readFileSync } from 'node:fs';
import { parseDocuments } from '../../../files/documents.js';
import { policySchema, type PolicySpec } from '../../../policy/schema.js';
import { textAt } from '../../../util/json.js';
import { LIBRARY_DIRECTORY } from '../builders/policies.js';

/** On a library policy and on an imported one: the Gatekeeper kind that it stands for. */
export const KIND_ANNOTATION = 'tallygate.dev/gatekeeper-kind';

let byKind: ReadonlyMap<string, PolicySpec> | undefined;

function readLibrary(): ReadonlyMap<string, PolicySpec> {
  const entries = readdirSync(LIBRARY_DIRECTORY)
    .filter((file) => file.endsWith('.yaml') && !file.endsWith('.test.yaml'))
    .flatMap((file) => parseDocuments(readFileSync(new URL(file, LIBRARY_DIRECTORY)), file))
    .flatMap(({ value }) => {
      const kind = textAt(value, 'metadata', 'annotations', KIND_ANNOTATION);
      return kind === undefined ? [] : [[kind, policySchema.parse(value).spec] as const];
    });
  return new Map(entries);
}

/** A copy of the library's policy for a Gatekeeper kind. */
export function librarySpec(kind: string): PolicySpec {
  const spec = (byKind ??= readLibrary()).get(kind);
  if (!spec) throw new Error(`policies/library has no policy for ${kind}`);
  return structuredClone(spec);
}
