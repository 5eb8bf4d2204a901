import { execFileSync } from 'node:child_process';
import { devNull } from 'node:os';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { toYaml } from '../../../src/util/yaml-output.js';
import { parseDocuments } from '../../../src/files/documents.js';
import { KUBECTL_READINGS, trickyJson } from '../../support/fixtures/yaml-samples.js';
import { describeCluster } from '../../support/plane/cluster.js';
import { controlPlaneTools } from '../../support/plane/tools.js';

const HEADER = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n';

/** kubectl's reading of one object, with no server involved. */
async function readByKubectl(fields) {
  const { kubectl } = await controlPlaneTools();
  const args = [`--kubeconfig=${devNull}`, 'label', '--local', '-f', '-', 'a=b', '-o', 'json'];
  return JSON.parse(
    execFileSync(kubectl, args, { input: HEADER + fields, encoding: 'utf8', maxBuffer: 2 ** 26 }),
  );
}

describeCluster('the real kubectl', () => {
  test('agrees with the table that the reader is tested on', async () => {
    const read = await readByKubectl(KUBECTL_READINGS.map(([text], at) => `v${at}: ${text}\n`).join(''));
    expect(KUBECTL_READINGS.map(([text], at) => [text, read[`v${at}`]])).toEqual(KUBECTL_READINGS);
  });

  test('agrees with the reader on text that looks like numbers', async () => {
    const texts = fc.sample(fc.string({ unit: fc.constantFrom(...'00118._+-eExob'), maxLength: 6 }), {
      seed: 11,
      numRuns: 5000,
    });
    const yaml = `v:\n${texts.map((text) => `- ${text}\n`).join('')}`;
    const pairs = ({ v }) => texts.map((text, at) => `${text} is ${JSON.stringify(v[at])}`);
    expect(pairs(parseDocuments(yaml, 'f')[0].value)).toEqual(pairs(await readByKubectl(yaml)));
  });

  test('reads back what toYaml writes', async () => {
    const v = fc.sample(trickyJson, { seed: 11, numRuns: 2000 });
    expect((await readByKubectl(toYaml([{ v }]))).v).toEqual(v);
  });
});
