import { execFileSync } from 'node:child_process';
import { devNull } from 'node:os';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { toYaml } from '../../../src/util/yaml-output.js';
import { parseDocuments } from '../../../src/files/documents.js';
import { BLOCKS } from '../../support/fixtures/docs.js';
import { KUBECTL_READINGS, trickyJson } from '../../support/fixtures/yaml-samples.js';
import { describeCluster } from '../../support/plane/cluster.js';
import { controlPlaneTools } from '../../support/plane/tools.js';

const HEADER = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n';

/** kubectl's reading of one object, with no server involved. */
async function readByKubectl(fields) {
  const { kubectl } = await controlPlaneTools();
  const args = [`--kubeconfig=${devNull}`, 'label', '--local', '-f', '-', 'a=b', '-o', 'json'];
  return JSON.parse(
    execFileSync(kubectl, args, {
      input: HEADER + fields,
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: 2 ** 26,
    }),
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

  test.each([
    'v: [\n"a",\n"b"\n]',
    'v:\n  w: {a: 1,\nb: "x\ny"}\n  z: 2',
    "v:\n- 'a\nb'",
    'v: [cat, -]',
    'v: "it\\\'s \\\\\'"\nw: 1',
    'v: {a: 1, a: 2}',
  ])('reads %j as the reader does, though the specification refuses it', async (fields) => {
    const { metadata, ...read } = await readByKubectl(fields);
    expect(parseDocuments(HEADER + fields, 'f')[0].value).toEqual({
      ...read,
      metadata: { name: metadata.name },
    });
  });

  test.each([
    ['{path: a ?? 30}', 'this "?" inside { } or [ ]; put the value in quotes'],
    ['[::1]', 'this ":" inside { } or [ ]; put the value in quotes'],
    ['{a:[1]}', 'this key; put a space after the ":"'],
    ['{a\n b: 1}', 'a key of several lines; look for a missing comma'],
    ['"a\\/b"', 'the escape \\/ in YAML; write the character itself'],
    ['"\\ud83d\\ude00"', 'the escape \\ud83d in YAML; write the character itself'],
    ['&a.b x', 'the name of this anchor; use letters, digits, - and _'],
    ['a\u007fb', 'the control character in this value; write it as an escape'],
  ])('refuses %j, which the reader warns of', async (value, why) => {
    await expect(readByKubectl(`v: ${value}\n`)).rejects.toThrow('error');
    expect(parseDocuments(`v: ${value}\n`, 'f')[0].warnings).toMatchObject([
      { message: `kubectl can't read ${why}` },
    ]);
  });

  test("reads the manual's fragments as the reader does", async () => {
    const fields = BLOCKS.flatMap(({ body }) => body.split(/^---\n/m))
      .map((body, at) => `v${at}:\n${body.replace(/^(?=.)/gm, '  ')}`)
      .join('');
    const [{ value, warnings }] = parseDocuments(fields, 'f');
    expect(warnings).toBeUndefined();
    expect(await readByKubectl(fields)).toMatchObject(value);
  });

  test('reads back what toYaml writes', async () => {
    const v = fc.sample(trickyJson, { seed: 11, numRuns: 2000 });
    expect((await readByKubectl(toYaml([{ v }]))).v).toEqual(v);
  });
});
