import { readDocuments, type SourceDocument } from '../../files/documents.js';
import {
  compileDocuments,
  isPolicyDocument,
  refuseErrors,
  type LoadedPolicies,
} from '../../files/policy-files.js';
import { builtinCatalog } from '../../k8s/builtins.js';
import { isCrd, withCustomKinds } from '../../k8s/custom-kinds.js';
import type { KindCatalog } from '../../k8s/kinds.js';
import { InputError } from '../../util/errors.js';

/** The policies, exceptions and CRDs in these paths, read in one pass so that a pipe can hold all three. */
export async function readInput(
  paths: readonly string[],
): Promise<LoadedPolicies & { catalog: KindCatalog }> {
  // A file that two paths lead to is read as one.
  const found = new Map<string, SourceDocument>();
  for await (const document of readDocuments(paths))
    if (isPolicyDocument(document) || isCrd(document.value))
      found.set(JSON.stringify(document.locate([])), document);

  const documents = [...found.values()];
  const catalog = withCustomKinds(
    builtinCatalog,
    documents.map(({ value }) => value),
  );
  const { set, problems } = compileDocuments(documents.filter(isPolicyDocument), catalog);
  refuseErrors(problems);
  if (set.policies.length === 0) throw new InputError(`${paths.join(', ')}: no GatePolicy was found`);
  return { set, problems, catalog };
}
