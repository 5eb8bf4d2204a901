// What every `tallygate import` does, whatever the source.
import type { Diagnostic } from '../../expression/context.js';
import { formatLocation, readDocuments, type SourceDocument } from '../../files/documents.js';
import { LocatedError, type ReadWarning } from '../../files/source.js';
import { groupKind, type KindCatalog, kindOf } from '../../k8s/kinds.js';
import { keyOf } from '../../k8s/kube-object.js';
import { compilePolicy, describeDiagnostic } from '../../policy/compile.js';
import { compileException } from '../../policy/exception.js';
import type { ExceptionSpec } from '../../policy/schema.js';
import { formatFieldPath, InputError, type FieldPath } from '../../util/errors.js';
import { deepEqual, isObject, type JsonObject, objectAt, own } from '../../util/json.js';
import { printable } from '../../util/text.js';
import { toYaml } from '../../util/yaml-output.js';
import { gateException, gatePolicy } from './builders/policies.js';
import {
  type Conversion,
  type ConvertedPolicy,
  type ExceptionConversion,
  type Importer,
  Unconvertible,
} from './conversion.js';
import { kindsInInput } from './input-kinds.js';
import { policyNameFor, givenName } from './policy-names.js';

export interface ImportResult {
  /** The GatePolicies, and after them the GateExceptions. */
  readonly policies: JsonObject[];
  readonly converted: ConvertedPolicy[];
  /** Each names an object that was not converted, where it is, and why. */
  readonly failures: string[];
  readonly notes: string[];
  /** How many of the documents were the source's. */
  recognised: number;
}

export function messageAbout(
  document: SourceDocument,
  text: string,
  path: FieldPath = [],
  offset?: number,
): string {
  const subject = `${kindOf(document.value).kind || 'the document'} ${givenName(document.value)}`.trim();
  return [formatLocation(document.locate(path, { offset })), subject, formatFieldPath(path), text]
    .filter(Boolean)
    .join(': ');
}

function notCompiling(kind: string, diagnostics: readonly Diagnostic[]): Unconvertible {
  const errors = diagnostics.filter(({ severity }) => severity === 'error').map(describeDiagnostic);
  return new Unconvertible(`its ${kind} would not compile: ${errors.join('; ')}`);
}

function checkedException(name: string, spec: ExceptionSpec, catalog: KindCatalog): JsonObject {
  const exception = gateException(name, spec);
  const { value, diagnostics } = compileException(exception, catalog);
  if (!value) throw notCompiling('GateException', diagnostics);
  return exception;
}

/** The document to print, which is known to compile, and the compiler's warnings. */
function checkedPolicy(
  importer: Importer,
  name: string,
  conversion: Conversion,
  catalog: KindCatalog,
): { policy: JsonObject; warnings: string[] } {
  const policy = gatePolicy({ name, annotations: conversion.annotations }, conversion.spec);
  const { value: compiled, diagnostics } = compilePolicy(policy, catalog);
  if (!compiled) throw notCompiling('GatePolicy', diagnostics);
  const warnings = diagnostics.map(({ message }) => message);
  const spec = importer.revise?.(conversion.spec, compiled, warnings);
  if (spec) return checkedPolicy(importer, name, { ...conversion, spec }, catalog);
  return { policy, warnings };
}

/** Converts what it can, and says what it can't. One object's failure leaves the others converted. */
export function convertDocuments(importer: Importer, documents: readonly SourceDocument[]): ImportResult {
  const result: ImportResult = { policies: [], converted: [], failures: [], notes: [], recognised: 0 };
  const note = (document: SourceDocument, text: string): void => {
    result.notes.push(messageAbout(document, text));
  };
  const fail = (document: SourceDocument, { message, path, elsewhere }: Unconvertible): void => {
    const cause = elsewhere && documents.find(({ value }) => value === elsewhere.object);
    result.failures.push(
      cause
        ? messageAbout(document, messageAbout(cause, message, path, elsewhere.offset))
        : messageAbout(document, message, path),
    );
  };
  const recordingFailure = (document: SourceDocument, work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof Unconvertible)) throw error;
      fail(document, error);
    }
  };

  const converted = new Map<
    string,
    { document: SourceDocument; conversion: Conversion | ExceptionConversion }
  >();
  const input = documents.map(({ value }) => value).filter(isObject);
  const catalog = kindsInInput(input);
  for (const document of documents) {
    const { value } = document;
    if (!isObject(value) || !importer.recognises(value, input)) {
      if (document.named && !(isObject(value) && importer.reads?.(value, input)))
        note(document, `passed over: it is not one of ${importer.name}'s`);
      continue;
    }
    result.recognised++;
    recordingFailure(document, () => {
      const conversion = importer.convert(value, input);
      const identity = `${groupKind(kindOf(value))} ${keyOf(value)}`;
      const earlier = converted.get(identity)?.document;
      if ('skippedBecause' in conversion) note(document, `passed over: ${conversion.skippedBecause}`);
      else if (!earlier) converted.set(identity, { document, conversion });
      else if (!deepEqual(own(earlier.value, 'spec'), own(value, 'spec')))
        throw new Unconvertible(`${formatLocation(earlier.locate([]))} defines it differently; rename one`);
    });
  }

  // A policy's name depends on all the others', so naming waits until every object has been converted.
  const entries = [...converted.values()];
  const policySources = entries.flatMap(({ document, conversion }) =>
    'spec' in conversion ? [document.value] : [],
  );
  const exceptionSources = entries.flatMap(({ document, conversion }) =>
    'spec' in conversion ? [] : [document.value],
  );
  const noteAll = (document: SourceDocument, kind: string, name: string, texts: readonly string[]): void => {
    const renamed = name === givenName(document.value) ? [] : [`its ${kind} is named ${name}`];
    for (const text of new Set([...renamed, ...texts])) note(document, text);
  };
  for (const { document, conversion } of entries) {
    if (!('spec' in conversion)) continue;
    for (const refusal of conversion.refused ?? []) fail(document, refusal);
    if (conversion.spec.rules.length === 0 && conversion.refused?.length) continue;
    recordingFailure(document, () => {
      const name = policyNameFor(document.value, policySources);
      const { policy, warnings } = checkedPolicy(importer, name, conversion, catalog);
      result.policies.push(policy);
      result.converted.push({
        source: objectAt(document.value),
        name,
        spec: conversion.spec,
        origins: conversion.origins,
      });
      noteAll(document, 'GatePolicy', name, [...conversion.notes, ...warnings]);
    });
  }
  for (const { document, conversion } of entries) {
    if ('spec' in conversion) continue;
    recordingFailure(document, () => {
      const name = policyNameFor(document.value, exceptionSources);
      result.policies.push(checkedException(name, conversion.exception(result.converted), catalog));
      noteAll(document, 'GateException', name, conversion.notes);
    });
  }
  return result;
}

/**
 * Prints the documents on standard output, and the notes and failures on standard error. Gives the command's exit
 * status: 1 if something was left unconverted.
 */
export function printImport(
  documents: readonly JsonObject[],
  { notes, failures }: Pick<ImportResult, 'notes' | 'failures'>,
): 0 | 1 {
  process.stdout.write(toYaml(documents));
  for (const note of notes) console.error(`note: ${printable(note)}`);
  for (const failure of failures) console.error(`not converted: ${printable(failure)}`);
  return failures.length > 0 ? 1 : 0;
}

/** What was read, though it may not be what was meant, such as the last of two values for one key. */
export const readingNotes = ({ warnings = [] }: Pick<SourceDocument, 'warnings'>): string[] =>
  warnings.map((warning) => `${formatLocation(warning)}: ${warning.message}`);

const isRepeatedKey = ({ message }: ReadWarning): boolean => message.includes('only the last counts');

/** Resolves to the command's exit status. Throws `InputError` if the paths hold nothing of the source's. */
export async function runImport(importer: Importer, paths: readonly string[]): Promise<0 | 1> {
  const unread: string[] = [];
  const onError = (error: InputError, { named }: { named: boolean }): void => {
    if (error instanceof LocatedError) unread.push(`${error.message} (the file is not read from there on)`);
    // A path that was given and can't be opened is a mistake in the command.
    else if (named) throw error;
    else unread.push(error.message);
  };
  const documents = [];
  for await (const document of readDocuments(paths, { onError })) documents.push(document);
  const { policies, notes, failures, recognised } = convertDocuments(importer, documents);
  if (recognised === 0) {
    const lines = [...unread, `found no ${importer.expects} in ${paths.join(', ')}`];
    throw new InputError(lines.map(printable).join('\n'));
  }
  const input = documents.map(({ value }) => value).filter(isObject);
  const isUsed = ({ value }: SourceDocument): boolean =>
    isObject(value) && (importer.recognises(value, input) || importer.reads?.(value, input) === true);
  const warned = documents.filter(({ warnings }) => warnings);
  // A repeated key drops a value. In a document that is passed over, that may have been one of the source's objects,
  // as when the `---` after it is missing.
  const dropped = warned
    .filter((document) => !isUsed(document))
    .flatMap(({ warnings }) => readingNotes({ warnings: warnings?.filter(isRepeatedKey) }));
  return printImport(policies, {
    notes: [...warned.filter(isUsed).flatMap(readingNotes), ...notes],
    failures: [...unread, ...dropped, ...failures],
  });
}
