// What every `tallygate import` does, whatever the source.
import { formatLocation, readDocuments, type SourceDocument } from '../../files/documents.js';
import { builtinCatalog } from '../../k8s/builtins.js';
import { kindOf } from '../../k8s/kinds.js';
import { compilePolicy, describeDiagnostic } from '../../policy/compile.js';
import { formatFieldPath, InputError, type FieldPath } from '../../util/errors.js';
import { deepEqual, isObject, own, type JsonObject } from '../../util/json.js';
import { printable } from '../../util/text.js';
import { toYaml } from '../../util/yaml-output.js';
import { gatePolicy } from './builders/policies.js';
import { Unconvertible, type Conversion, type Importer } from './conversion.js';
import { policyNameFor, givenName } from './policy-names.js';

interface ImportResult {
  readonly policies: JsonObject[];
  /** Each names an object that was not converted, where it is, and why. */
  readonly failures: string[];
  readonly notes: string[];
  /** How many of the documents were the source's. */
  recognised: number;
}

function messageAbout(document: SourceDocument, text: string, path: FieldPath = []): string {
  const subject = `${kindOf(document.value).kind || 'the document'} ${givenName(document.value)}`.trim();
  return [formatLocation(document.locate(path)), subject, formatFieldPath(path), text]
    .filter(Boolean)
    .join(': ');
}

/** The document to print, which is known to compile, and the compiler's warnings. */
function checkedPolicy(
  importer: Importer,
  name: string,
  conversion: Conversion,
): { policy: JsonObject; warnings: string[] } {
  const policy = gatePolicy({ name, annotations: conversion.annotations }, conversion.spec);
  const { value: compiled, diagnostics } = compilePolicy(policy, builtinCatalog);
  if (!compiled) {
    const errors = diagnostics.filter(({ severity }) => severity === 'error').map(describeDiagnostic);
    throw new Unconvertible(`its GatePolicy would not compile: ${errors.join('; ')}`);
  }
  const spec = importer.revise?.(conversion.spec, compiled);
  if (spec) return checkedPolicy(importer, name, { ...conversion, spec });
  return { policy, warnings: diagnostics.map(({ message }) => message) };
}

/** Converts what it can, and says what it can't. One object's failure leaves the others converted. */
export function convertDocuments(importer: Importer, documents: readonly SourceDocument[]): ImportResult {
  const result: ImportResult = { policies: [], failures: [], notes: [], recognised: 0 };
  const note = (document: SourceDocument, text: string): void => {
    result.notes.push(messageAbout(document, text));
  };
  const recordingFailure = (document: SourceDocument, work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      result.failures.push(messageAbout(document, error.message, error.path));
    }
  };

  const converted = new Map<string, { document: SourceDocument; conversion: Conversion }>();
  for (const document of documents) {
    const { value } = document;
    if (!isObject(value) || !importer.recognises(value)) {
      if (document.named) note(document, `passed over: it is not one of ${importer.name}'s`);
      continue;
    }
    result.recognised++;
    recordingFailure(document, () => {
      const conversion = importer.convert(value);
      const identity = `${kindOf(value).kind} ${givenName(value)}`;
      const earlier = converted.get(identity)?.document;
      if ('skippedBecause' in conversion) note(document, `passed over: ${conversion.skippedBecause}`);
      else if (!earlier) converted.set(identity, { document, conversion });
      else if (!deepEqual(own(earlier.value, 'spec'), own(value, 'spec')))
        throw new Unconvertible(`${formatLocation(earlier.locate([]))} defines it differently; rename one`);
    });
  }

  // A policy's name depends on all the others', so naming waits until every object has been converted.
  const sources = [...converted.values()].map(({ document }) => document.value);
  for (const { document, conversion } of converted.values()) {
    recordingFailure(document, () => {
      const name = policyNameFor(document.value, sources);
      const { policy, warnings } = checkedPolicy(importer, name, conversion);
      const renamed = name === givenName(document.value) ? [] : [`its GatePolicy is named ${name}`];
      result.policies.push(policy);
      for (const text of new Set([...renamed, ...conversion.notes, ...warnings])) note(document, text);
    });
  }
  return result;
}

/**
 * Prints the policies on standard output, and the notes and failures on standard error. Resolves to the command's
 * exit status: 1 if something was left unconverted. Throws `InputError` if the paths hold nothing of the source's.
 */
export async function runImport(importer: Importer, paths: readonly string[]): Promise<0 | 1> {
  const documents = [];
  for await (const document of readDocuments(paths)) documents.push(document);
  const { policies, failures, notes, recognised } = convertDocuments(importer, documents);
  if (recognised === 0)
    throw new InputError(`found no ${importer.expects} in ${printable(paths.join(', '))}`);

  process.stdout.write(toYaml(policies));
  for (const note of notes) console.error(`note: ${printable(note)}`);
  for (const failure of failures) console.error(`not converted: ${printable(failure)}`);
  return failures.length > 0 ? 1 : 0;
}
