// Reads a Test and the files that it names.
import { dirname, isAbsolute, join } from 'node:path';
import type { z } from 'zod';
import type { Diagnostic } from '../../../../expression/context.js';
import { formatLocation, readDocuments, type SourceDocument } from '../../../../files/documents.js';
import { itemOf } from '../../../../files/lists.js';
import { asObjectDocument, asStoredObject, type ObjectDocument } from '../../../../files/object-files.js';
import type { KubeObject } from '../../../../k8s/kube-object.js';
import { validateShape } from '../../../../policy/validate-shape.js';
import { formatFieldPath, InputError, type FieldPath } from '../../../../util/errors.js';
import { listAt, objectAt } from '../../../../util/json.js';
import { Unconvertible } from '../../conversion.js';
import {
  cliClusterSchema,
  cliTestSchema,
  cliUserSchema,
  cliValuesSchema,
  type CliTest,
  type CliUser,
  type CliValues,
} from './schema.js';

export interface SuiteFiles {
  readonly document: SourceDocument;
  readonly test: CliTest;
  /** With the exceptions. */
  readonly policies: readonly SourceDocument[];
  readonly resources: readonly ObjectDocument[];
  readonly values: CliValues;
  /** Where `values` is written. */
  readonly valuesDocument: Pick<SourceDocument, 'locate'>;
  readonly user?: CliUser;
  /** What exists in the cluster. */
  readonly stored: readonly SourceDocument[];
}

/** Bad input in a file costs only the suite or the result that names it at `place`. */
async function blaming<Result>(place: FieldPath, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof InputError ? new Unconvertible(error.message, place) : error;
  }
}

async function documentsBeside({ file }: SourceDocument, path: string): Promise<SourceDocument[]> {
  if (/^https?:\/\//.test(path)) throw new InputError('a URL is not fetched; download it, and give its path');
  const documents = [];
  for await (const document of readDocuments([isAbsolute(path) ? path : join(dirname(file), path)]))
    documents.push(document);
  if (documents.length === 0) throw new InputError(`${path} is empty; fill it in, or take it out here`);
  return documents;
}

/** The objects in the file that the suite names at `place`. */
export const objectsNamedAt = (
  suite: SourceDocument,
  place: FieldPath,
  path: string,
): Promise<KubeObject[]> =>
  blaming(place, async () => (await documentsBeside(suite, path)).map(asStoredObject));

function shaped<Shape>(schema: z.ZodType<Shape>, document: SourceDocument): Shape {
  const diagnostics: Diagnostic[] = [];
  const shape = validateShape(schema, document.value, diagnostics);
  if (shape) return shape;
  const lines = diagnostics.map(({ place, atKey, message }) =>
    [formatLocation(document.locate(place, { key: atKey })), formatFieldPath(place), message]
      .filter(Boolean)
      .join(': '),
  );
  throw new InputError(lines.join('; '));
}

async function onlyDocument(suite: SourceDocument, path: string): Promise<SourceDocument> {
  const [only, other] = await documentsBeside(suite, path);
  if (!only || other) throw new InputError(`${path} holds several documents; merge them into one`);
  return only;
}

async function clusterObjects(suite: SourceDocument, path: string): Promise<SourceDocument[]> {
  const objects: SourceDocument[] = [];
  for (const document of await documentsBeside(suite, path)) {
    const { crds = [] } = shaped(cliClusterSchema, document).spec;
    for (const crd of crds) objects.push(...(await documentsBeside(document, crd)));
    for (const [at, object] of listAt(document.value, 'spec', 'resources').entries())
      objects.push({ ...document, ...itemOf(document, object, 'spec', 'resources', at) });
  }
  return objects;
}

/** Throws `InputError` if the Test itself is malformed, and `Unconvertible` if a file that it names is. */
export async function readSuiteFiles(document: SourceDocument): Promise<SuiteFiles> {
  const test = shaped(cliTestSchema, document);
  const each = async <Item>(
    field: keyof CliTest,
    read: (path: string) => Promise<Item[]>,
  ): Promise<Item[]> => {
    const given = test[field];
    const items: Item[] = [];
    for (const [at, path] of [given].flat().entries()) {
      if (typeof path === 'string')
        items.push(...(await blaming(path === given ? [field] : [field, at], () => read(path))));
    }
    return items;
  };
  const any = (path: string): Promise<SourceDocument[]> => documentsBeside(document, path);
  const checked = (objects: SourceDocument[]): SourceDocument[] =>
    objects.map((object) => ({ ...object, value: asStoredObject(object) }));
  const cluster = async (path: string): Promise<SourceDocument[]> =>
    checked(await clusterObjects(document, path));

  if (test.values && test.variables)
    throw new Unconvertible('Kyverno ignores this file beside "values"; keep one of the two', ['variables']);
  const [variables] = await each('variables', async (path) => {
    const valuesDocument = await onlyDocument(document, path);
    return [{ valuesDocument, values: shaped(cliValuesSchema, valuesDocument) }];
  });
  const [user] = await each('userinfo', async (path) => [
    shaped(cliUserSchema, await onlyDocument(document, path)),
  ]);
  return {
    document,
    test,
    policies: [...(await each('policies', any)), ...(await each('exceptions', any))],
    resources: await each('resources', async (path) => (await any(path)).map(asObjectDocument)),
    ...(variables ?? {
      values: test.values ?? {},
      valuesDocument: itemOf(document, objectAt(document.value, 'values'), 'values'),
    }),
    user,
    stored: [
      ...(await each('context', cluster)),
      ...(await each('clusterResources', cluster)),
      ...(await each('paramResources', async (path) => checked(await any(path)))),
    ],
  };
}
