import { expect, test } from '@jest/globals';
import { compileCel } from '../../../src/expression/cel/index.js';
import { parseDocuments } from '../../../src/files/documents.js';
import { ServerDefaults } from '../../../src/k8s/api-server/server-defaults.js';

const FILES = {
  'a.json': String.raw`{"kind": "A", "text": "\":9007199254740993,\\", "odd": 9007199254740993, "even": 9007199254740992,
    "ends": [-9223372036854775808, [9223372036854775807]], "beyond": 9223372036854775808, "part": 0.9007199254740993}`,
  'a.yaml': String.raw`{kind: A, text: '":9007199254740993,\', odd: 9007199254740993, even: 9007199254740992,
    ends: [-9223372036854775808, [9223372036854775807]], beyond: 9223372036854775808, part: 0.9007199254740993}`,
};

const CONDITIONS = [
  'object.odd - object.even == 1 && object.?odd.value() % 2 == 1',
  "string(object.odd) == '9007199254740993' && object.exists(k, v, v == 9007199254740993)",
  'object.ends[0] == -9223372036854775808 && object.ends[1] == [9223372036854775807]',
  'object.ends.flatten().sum() == -1',
  'type(object.beyond) == double && object.part < 1.0 && size(object.text) == 20',
];

test.each(Object.keys(FILES).flatMap((file) => CONDITIONS.map((source) => [file, source])))(
  'integers from %s are exact: %s',
  (file, source) => {
    const [{ value }] = parseDocuments(FILES[file], file);
    const program = compileCel(source, { roots: new Set(['object']), variables: new Set() });
    expect(program.test({ root: () => value, variable: () => undefined })).toBe(true);
  },
);

test("they stay exact when the API server's defaults are filled in", () => {
  const manifest = `{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: b}, spec: {containers: [{name: a}],
    activeDeadlineSeconds: 9007199254740993, securityContext: {supplementalGroups: [1, 9007199254740995]}}}`;
  const pod = new ServerDefaults().received(parseDocuments(manifest, 'pod.yaml')[0].value);
  const source =
    "object.spec.restartPolicy == 'Always' && object.spec.securityContext.supplementalGroups[1] - object.spec.activeDeadlineSeconds == 2";
  const program = compileCel(source, { roots: new Set(['object']), variables: new Set() });
  expect(program.test({ root: () => pod, variable: () => undefined })).toBe(true);
});
