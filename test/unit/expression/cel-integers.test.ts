import { expect, test } from '@jest/globals';
import { compileCel } from '../../../src/expression/cel/index.js';
import { parseDocuments } from '../../../src/files/documents.js';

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
