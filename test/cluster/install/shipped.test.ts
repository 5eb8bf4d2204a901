import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { parseDocuments } from '../../../src/files/documents.js';
import { BLOCKS } from '../../support/fixtures/docs.js';
import { namespace } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';

const FILES = ['policies', 'policies/library', 'examples'].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => ({ name: `${folder}/${name}`, body: readFileSync(`${folder}/${name}`, 'utf8') })),
);
const EXAMPLES = BLOCKS.map(({ page, line, body }) => ({ name: `${page}:${line}`, body }));

/** Suites, fragments and the answers that an inventory gives for `authorizer` are not for a cluster. */
const objectsOf = (texts) =>
  texts
    .map((text) => ({ ...text, values: parseDocuments(text.body, text.name).map(({ value }) => value) }))
    .filter(({ values }) =>
      values.every(
        ({ apiVersion, kind }) => apiVersion && !['GateTest', 'SubjectAccessReview'].includes(kind),
      ),
    );

describeCluster('kubectl applies', () => {
  const plane = useControlPlane();
  const kubectl = (args: string[], input?: string) => plane.kubectl(args, { input });

  beforeAll(async () => {
    await kubectl(['apply', '-f', 'manifests/crds']);
    await kubectl(['wait', '--for=condition=Established', '--timeout=120s', '-f', 'manifests/crds']);
    const all = objectsOf([...FILES, ...EXAMPLES]).flatMap(({ values }) => values);
    for (const name of new Set(all.map(({ metadata }) => metadata.namespace ?? 'default'))) {
      await ok(plane.api.apply(namespace(name)));
      if (name !== 'default' && name !== 'kube-system') await plane.serviceAccount(name, 'default');
    }
  });

  test.each([
    ['every policy and example file', FILES, 65],
    ["every object in the manual's examples", EXAMPLES, 5],
  ])('%s', async (_, texts, atLeast) => {
    const objects = objectsOf(texts);
    const input = objects.map(({ body }) => body).join('---\n');
    const { code, stdout, stderr } = await kubectl(
      ['apply', '--dry-run=server', '-o', 'name', '-f', '-'],
      input,
    );
    expect({ code, errors: stderr.split('\n').filter((line) => /^error/i.test(line)) }).toEqual({
      code: 0,
      errors: [],
    });
    expect(stdout.trim().split('\n')).toHaveLength(objects.flatMap(({ values }) => values).length);
    expect(objects.length).toBeGreaterThanOrEqual(atLeast);
  });
});
