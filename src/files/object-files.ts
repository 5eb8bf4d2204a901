import { createReadStream } from 'node:fs';
import { API_GROUP } from '../k8s/api-group.js';
import { shapeOf } from '../k8s/builtins.js';
import { apiVersionOf, kindOf, sameKind, type KindCatalog, type KindRef } from '../k8s/kinds.js';
import { displayNameOf, type KubeObject } from '../k8s/kube-object.js';
import { isReview } from '../k8s/review.js';
import { InputError } from '../util/errors.js';
import { isObject, own, textAt } from '../util/json.js';
import { nearest } from '../util/suggest.js';
import { printable, quote } from '../util/text.js';
import { readDocuments, type SourceDocument } from './documents.js';
import { fileNameOf, findFiles, unreadable, type FoundFile } from './find-files.js';
import { describeProblem, readProblemsOf } from './policy-files.js';
import { asLocated, errorAt, type LocatedError } from './source.js';
import { whyUnrendered } from './templates/traces.js';

export interface ObjectDocument extends SourceDocument {
  readonly value: KubeObject;
}

/** Throws unless the document is a Kubernetes object or an AdmissionReview. */
export function asObjectDocument(document: SourceDocument): ObjectDocument {
  const { value } = document;
  if (!isObject(value))
    throw errorAt(document.locate([]), printable(`expected a Kubernetes object, not ${quote(value)}`));
  if (isReview(value)) return { ...document, value };
  // A misspelt AdmissionReview would match no rule, and so would pass.
  if (kindOf(value).group === 'admission.k8s.io')
    throw errorAt(
      document.locate(['kind']),
      printable(`kind is ${quote(own(value, 'kind'))}; write AdmissionReview`),
    );
  for (const field of ['apiVersion', 'kind']) {
    if (!textAt(value, field)) throw errorAt(document.locate([field]), `the object has no ${field}; add one`);
  }
  for (const field of ['name', 'namespace']) {
    const given = own(own(value, 'metadata'), field) ?? '';
    if (typeof given === 'string') continue;
    const message = `metadata.${field} must be a string, not ${quote(given)}; put it in quotes`;
    throw errorAt(document.locate(['metadata', field]), printable(message));
  }
  return { ...document, value };
}

/** Throws unless the document is an object that a cluster could hold. */
export function asStoredObject(document: SourceDocument): KubeObject {
  const { value } = asObjectDocument(document);
  if (isReview(value))
    throw errorAt(document.locate([]), 'an inventory holds objects, not AdmissionReviews; give its object');
  if (!displayNameOf(value))
    throw errorAt(document.locate(['metadata']), 'the object has no metadata.name; add one');
  return value;
}

/** A misspelt kind or group matches no rule, and so would pass. A custom kind's CRD may simply be elsewhere. */
export function whyUnknownKind(
  { group, version, kind }: Required<KindRef>,
  catalog: KindCatalog,
): string | undefined {
  if (catalog.find({ group, kind }) ?? shapeOf({ group, kind })) return undefined;
  if (group.includes('.') && !catalog.resources.some((known) => known.group === group)) return undefined;
  const name = nearest(
    kind,
    catalog.preferred.map((known) => known.kind),
  );
  const likely = catalog.preferred.find((known) => known.kind === name);
  const hint = likely ? `; did you mean ${apiVersionOf(likely)} ${likely.kind}?` : '';
  return `${apiVersionOf({ group, version })} ${kind} is not a known kind${hint}`;
}

/** What lies beside manifests in a directory: a chart's values, a kustomization, a suite. */
function isNotAManifest({ value, named }: SourceDocument): boolean {
  if (named || isReview(value)) return false;
  const { group, kind } = kindOf(value);
  if (group === 'kustomize.config.k8s.io' || (group === API_GROUP && kind === 'GateTest')) return true;
  return own(value, 'metadata') === undefined && !(kind && textAt(value, 'apiVersion'));
}

/** Longer than any kind's name, in any encoding. */
const OVERLAP = 256;

/** Far quicker than parsing, which a large inventory would otherwise need twice. UTF-16 has a zero beside each letter. */
async function mentions(path: string, kinds: readonly KindRef[]): Promise<boolean> {
  const names = kinds.flatMap(({ kind }) => [`\\b${kind}\\b`, kind.replace(/\B/g, '\\0')]);
  const pattern = new RegExp(names.join('|'));
  let window = '';
  try {
    for await (const chunk of createReadStream(path, 'latin1')) {
      window = window.slice(-OVERLAP) + (chunk as string);
      if (pattern.test(window)) return true;
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  return false;
}

function refuse(error: LocatedError): void {
  throw error;
}

interface ObjectFilesOptions {
  /** A pipe is then streamed like a file, and `ofKinds` passes it over. */
  readonly readsOnce?: boolean;
  readonly warn?: (line: string) => void;
  /** Takes each file or document that can't be read, after which `documents` goes on. Without it, the error is thrown. */
  readonly onUnreadable?: (error: LocatedError) => void;
}

/** The objects in files, directories and `-`, to be read as often as needed. Only a pipe is kept in memory. */
export class ObjectFiles {
  private readonly piped = new Map<string, SourceDocument[]>();

  constructor(
    private readonly paths: readonly string[],
    private readonly options: ObjectFilesOptions = {},
  ) {}

  async *documents(): AsyncGenerator<ObjectDocument> {
    const { warn, onUnreadable } = this.options;
    for (const file of findFiles(this.paths)) {
      const report = (error: unknown): void => {
        if (!onUnreadable || !(error instanceof InputError)) throw error;
        onUnreadable(asLocated(error, fileNameOf(file.path)));
      };
      try {
        const unrendered = onUnreadable && file.stats?.isFile() && whyUnrendered(file.path);
        if (unrendered) throw unrendered;
        for await (const document of this.read(file, onUnreadable)) {
          if (isNotAManifest(document)) continue;
          for (const problem of readProblemsOf(document)) warn?.(describeProblem(problem));
          try {
            yield asObjectDocument(document);
          } catch (error) {
            report(error);
          }
        }
      } catch (error) {
        report(error);
      }
    }
  }

  async *storedObjects(): AsyncGenerator<KubeObject> {
    for await (const document of this.documents()) yield asStoredObject(document);
  }

  /** For what must be known before the other objects are read, as CRDs must. */
  async ofKinds(kinds: readonly KindRef[]): Promise<KubeObject[]> {
    const found: KubeObject[] = [];
    // `documents` will come to the same errors, and report them.
    const ignore = this.options.onUnreadable && (() => undefined);
    for (const file of findFiles(this.paths)) {
      try {
        if (file.error) throw file.error;
        if (file.stats?.isFile() ? !(await mentions(file.path, kinds)) : this.options.readsOnce) continue;
        for await (const { value } of this.read(file, ignore))
          if (isObject(value) && kinds.some((kind) => sameKind(kind, kindOf(value)))) found.push(value);
      } catch (error) {
        if (!ignore || !(error instanceof InputError)) throw error;
      }
    }
    return found;
  }

  private async *read(
    { path, named, stats, error }: FoundFile,
    onBadDocument = refuse,
  ): AsyncGenerator<SourceDocument> {
    if (error) throw error;
    if (stats?.isFile() || this.options.readsOnce) {
      for await (const document of readDocuments([path], { onBadDocument })) yield { ...document, named };
      return;
    }
    let documents = this.piped.get(path);
    if (!documents) {
      this.piped.set(path, (documents = []));
      for await (const document of readDocuments([path], { onBadDocument })) documents.push(document);
    }
    yield* documents;
  }
}
