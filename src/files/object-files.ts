import { createReadStream } from 'node:fs';
import { API_GROUP } from '../k8s/api-group.js';
import { CRD, isCrd } from '../k8s/custom-kinds.js';
import { kindOf } from '../k8s/kinds.js';
import { displayNameOf, type KubeObject } from '../k8s/kube-object.js';
import { isReview } from '../k8s/review.js';
import { isObject, own, textAt } from '../util/json.js';
import { printable, quote } from '../util/text.js';
import { readDocuments, type SourceDocument } from './documents.js';
import { findFiles, unreadable, type FoundFile } from './find-files.js';
import { errorAt } from './source.js';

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

/** What lies beside manifests in a directory: a chart's values, a kustomization, a suite. */
function isNotAManifest({ value, named }: SourceDocument): boolean {
  if (named || isReview(value)) return false;
  const { group, kind } = kindOf(value);
  if (group === 'kustomize.config.k8s.io' || (group === API_GROUP && kind === 'GateTest')) return true;
  return own(value, 'metadata') === undefined && !(kind && textAt(value, 'apiVersion'));
}

const CRD_SPELLINGS = [Buffer.from(CRD.kind), Buffer.from(CRD.kind, 'utf16le').subarray(0, -1)];

/** Far quicker than parsing, which a large inventory would otherwise need twice. */
async function mentionsCrd(path: string): Promise<boolean> {
  let window = Buffer.alloc(0);
  try {
    for await (const chunk of createReadStream(path)) {
      window = Buffer.concat([window.subarray(-2 * CRD.kind.length), chunk as Buffer]);
      if (CRD_SPELLINGS.some((spelling) => window.includes(spelling))) return true;
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  return false;
}

/** The objects in files, directories and `-`, to be read as often as needed. Only a pipe is kept in memory. */
export class ObjectFiles {
  private readonly piped = new Map<string, SourceDocument[]>();

  /** With `readsOnce` a pipe is streamed like a file, and so is not searched for CRDs. */
  constructor(
    private readonly paths: readonly string[],
    private readonly options: { readonly readsOnce?: boolean } = {},
  ) {}

  async *documents(): AsyncGenerator<ObjectDocument> {
    for (const file of findFiles(this.paths)) {
      for await (const document of this.read(file))
        if (!isNotAManifest(document)) yield asObjectDocument(document);
    }
  }

  async *storedObjects(): AsyncGenerator<KubeObject> {
    for await (const document of this.documents()) yield asStoredObject(document);
  }

  /** For `withCustomKinds`, since policies are compiled before the objects are read. */
  async crds(): Promise<KubeObject[]> {
    const crds: KubeObject[] = [];
    for (const file of findFiles(this.paths)) {
      if (file.error) throw file.error;
      if (file.stats?.isFile() ? !(await mentionsCrd(file.path)) : this.options.readsOnce) continue;
      for await (const { value } of this.read(file)) if (isObject(value) && isCrd(value)) crds.push(value);
    }
    return crds;
  }

  private async *read({ path, named, stats, error }: FoundFile): AsyncGenerator<SourceDocument> {
    if (error) throw error;
    if (stats?.isFile() || this.options.readsOnce) {
      for await (const document of readDocuments([path])) yield { ...document, named };
      return;
    }
    let documents = this.piped.get(path);
    if (!documents) {
      this.piped.set(path, (documents = []));
      for await (const document of readDocuments([path])) documents.push(document);
    }
    yield* documents;
  }
}
