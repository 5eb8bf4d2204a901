import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { toYaml } from '../../../src/util/yaml-output.js';
import { parseDocuments, readDocuments } from '../../../src/files/documents.js';
import { InputError } from '../../../src/util/errors.js';
import { KUBECTL_READINGS, trickyJson } from '../../support/fixtures/yaml-samples.js';

const valuesOf = (content, file = 'f.yaml') => parseDocuments(content, file).map(({ value }) => value);
const utf16 = (text) => Buffer.from(text, 'utf16le');

async function* inChunks(content, size) {
  const bytes = Buffer.from(content);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

test.each(KUBECTL_READINGS)('reads %j as kubectl does', (text, value) => {
  expect(valuesOf(`v: ${text}\n`)).toEqual([{ v: value }]);
});

describe('the same two objects', () => {
  const pods = ['é', 'b'].map((name) => ({ apiVersion: 'v1', kind: 'Pod', name }));
  const yaml = toYaml(pods);
  const lines = pods.map((pod) => JSON.stringify(pod));
  const items = [{ name: 'é' }, { name: 'b' }];

  test.each([
    ['CRLF', yaml.replaceAll('\n', '\r\n')],
    ['CR', yaml.replaceAll('\n', '\r')],
    ['byte-order marks', `\ufeff${yaml.replace('---\n', '---\n\ufeff')}`],
    ['UTF-16 LE', utf16(`\ufeff${yaml}`)],
    ['UTF-16 BE', utf16(`\ufeff${yaml}`).swap16()],
    ['UTF-16 without a mark', utf16(yaml)],
    ['empty documents', `%YAML 1.1\n---\n# nothing\n--- # more\n${yaml}...\n---\nnull\n---`],
    ['JSON Lines', `${lines.join('\n\n')}\n`],
    ['a bare JSON array', JSON.stringify(pods)],
    ['JSON in a row', lines.join('')],
    ['JSON between markers', `# first\n${lines.join(' # more\n---\n')}`],
    ['flow YAML', `{"apiVersion": v1, kind: Pod, name: 'é'} # }\n---\n${lines[1]}`],
    ['a YAML List', 'kind: List\nitems:\n- &a {apiVersion: v1, kind: Pod, name: é}\n- {<<: *a, name: b}'],
    ['a JSON List', JSON.stringify({ apiVersion: 'v1', items: pods, kind: 'List' }, null, '\t')],
    ['a List in a List', JSON.stringify({ kind: 'List', items: [{ kind: 'List', items: pods }] })],
    ['a PodList', JSON.stringify({ kind: 'PodList', apiVersion: 'v1', items })],
    ['a PodList that says so last', JSON.stringify({ items, kind: 'PodList', apiVersion: 'v1' })],
    ['empty Lists', `{"kind":"List","items":[ ]}\n---\nkind: PodList\nitems:\n---\n${yaml}`],
  ])('saved with %s, whole or a byte at a time', async (_, content) => {
    expect(valuesOf(content)).toEqual(pods);
    const streamed = [];
    for await (const { value } of readDocuments(['-'], { stdin: inChunks(content, 1) })) streamed.push(value);
    expect(streamed).toEqual(pods);
  });
});

test('a kind that merely ends in List is an object', () => {
  expect(valuesOf('kind: AllowList\nspec: {}')).toEqual([{ kind: 'AllowList', spec: {} }]);
});

test('__proto__ and constructor are ordinary keys', () => {
  const values = valuesOf('<<: {__proto__: {a: 1}}\nconstructor: 2');
  expect(JSON.stringify(values)).toBe('[{"__proto__":{"a":1},"constructor":2}]');
});

const warningsOf = (text) =>
  parseDocuments(text, 'f.yaml')
    .flatMap(({ warnings = [] }) => warnings)
    .map(({ line, column, message }) => `${line}:${column}: ${message}`);

test.each([
  [
    'a duplicate key',
    'x: 0\n---\na: 1\nb: 2\na: 3',
    { a: 3, b: 2 },
    /^5:1: the key "a" is already set on line 3/,
  ],
  ['two spellings of a key', 'yes: 1\n"true": 2', { true: 2 }, /^2:1: the key "true"/],
  ['a duplicate in JSON', '{}\n{"a":1,"a":2}', { a: 2 }, /^2:8: the key "a"/],
])('%s gets a warning, and the last value counts', (_, text, value, message) => {
  expect([valuesOf(text).at(-1), warningsOf(text)]).toEqual([value, [expect.stringMatching(message)]]);
});

describe('bad input', () => {
  const chain = (length, wrap) =>
    Array.from({ length }, (_, at) => `k${at}: &k${at} ${at ? wrap(`*k${at - 1}`) : 'x'}`).join('\n');

  test.each([
    ['a duplicate after items', '{"items":[\n{}\n],"items":[]}', /^f.yaml:3:3: the key "items"/],
    ['a tab', 'a:\n\tb: 1', /^f.yaml:2:1: tabs .*indent with spaces/],
    ['an alias bomb', chain(30, (alias) => `[${Array(9).fill(alias)}]`), /^f.yaml:7:\d+: aliases expand/],
    ['a circular alias', 'a: &a [*a]', /^f.yaml:1:8: .*inside its own anchor/],
    ['an unquoted glob', 'a: *.example.com', /^f.yaml:1:4: .*in quotes/],
    ['an unquoted template', 'a: {{ namespace }}', /^f.yaml:1:5: .*"{{" in quotes/],
    ['deep YAML', `a: ${'['.repeat(100_000)}`, /^f.yaml:1:\d+: this is nested more than/],
    ['deep JSON', `{}${'['.repeat(100_000)}`, /^f.yaml:1:203: this is nested more than/],
    ['depth through aliases', chain(300, (alias) => `[${alias}]`), /^f.yaml:201:\d+: this is nested/],
    ['infinity', 'a: -.inf', /^f.yaml:1:4: JSON has no number/],
    ['not a number', 'a: .nan', /^f.yaml:1:4: JSON has no number/],
    ['an overflow', '{"a": 1e999}', /^f.yaml:1:7: this number is too large/],
    ['a code fence', '```yaml\na: 1\n```', /^f.yaml:1:1: this is a Markdown code fence/],
    ['a // comment', '// exported\n{"a":1}', /^f.yaml:1:1: YAML and JSON have no such comments/],
    ['a no-break space after a key', 'a:\u00a01\nb: 2', /^f.yaml:1:3: this is a no-break space/],
    ['no-break spaces as indentation', 'a:\n\u00a0\u00a0b: 2', /^f.yaml:2:1: this is a no-break space/],
    ['a null key', '~: 1', /^f.yaml:1:1: a key can't be null/],
    ['a merge of text', '<<: a', /^f.yaml:1:1: "<<" merges mappings/],
    ['binary data', 'a: 1\nb: \0', /^f.yaml:2:4: this is binary/],
    ['Latin-1', Buffer.from('a: 1\nb: é\n', 'latin1'), /^f.yaml:2:4: .*save the file as UTF-8/],
    ['a broken line of JSON', '{}\n{"a":[1,]}\n{}', /^f.yaml:2:9: "]" is not valid JSON/],
    ['a missing comma', '{}\n{"a":1 "b":2}', /^f.yaml:2:8: "\\"" is not valid JSON/],
    ['a missing colon', '{}\n{"a":{"b"}}', /^f.yaml:2:10: "}" is not valid JSON/],
    ['a bad escape', '{}\n{"é":"\\d"}', /^f.yaml:2:7: .* is not valid JSON/],
    ['text after JSON', '{}\nDone', /^f.yaml:2:1: only another JSON object/],
    ['a List cut between items', '{"items":[{},', /^f.yaml:1:\d+: the JSON ends too early/],
    ['a List cut in an item', '{"items":[{"a":', /^f.yaml:1:16: the JSON ends too early/],
    ['a List cut in a word', '{"items":[{"a":tr', /^f.yaml:1:18: the JSON ends too early/],
    ['a List cut after its items', '{"items":[{}]', /^f.yaml:1:14: the JSON ends too early/],
  ])('%s', (_, content, message) => {
    expect(() => valuesOf(content)).toThrow(InputError);
    expect(() => valuesOf(content)).toThrow(message);
  });

  test('a .json file is not given the benefit of YAML', () => {
    expect(() => valuesOf('{"a": 1, // note\n "b": 2}', 'f.json')).toThrow(
      'f.json:1:10: "/" is not valid JSON',
    );
  });

  test('any text is read or refused with a place', () => {
    const unit = fc.constantFrom(
      ...'a1:-,?#&*!|>%"\'\\{}[] \n\t',
      ': ',
      '- ',
      '<<',
      '---',
      '{"items":[',
      '&a ',
      '*a',
    );
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 14 }), (text) => {
        try {
          for (const document of parseDocuments(text, 'f')) document.locate(['a', 0], { offset: 1 });
        } catch (error) {
          expect(error.message).toMatch(/^f:\d+:\d+: /);
        }
      }),
      { seed: 11, numRuns: 5000 },
    );
  });
});

describe('locate', () => {
  const yaml = `first: document
---
kind: List
items:
  - &base
    plain: one two
    quoted: "a\\"b\\n c"
    single: 'it''s x'
    block: >
      one
      two
  - <<: *base
    own: [a, b]
`;
  const where = (document, place, options) => {
    const { line, column } = document.locate(place, options);
    return `${line}:${column}`;
  };

  test.each([
    [[], {}, '12:5'],
    [['own', 1], {}, '13:14'],
    [['own'], { key: true }, '13:5'],
    [['own', 5, 'absent'], {}, '13:10'],
    [['plain'], {}, '6:12'],
    [['plain'], { offset: 4 }, '6:16'],
    [['plain'], { offset: 7 }, '6:19'],
    [['quoted'], { offset: 5 }, '7:21'],
    [['single'], { offset: 5 }, '8:20'],
    [['block'], { offset: 4 }, '11:7'],
  ])('%j %j', (place, options, expected) => {
    expect(where(parseDocuments(yaml, 'f')[2], place, options)).toBe(expected);
  });

  test('in JSON', () => {
    const documents = parseDocuments(
      '{"a":1} {"a":2}\n{"kind":"List","items":[{"a":3},\n\t{\n\t"a":4}]}',
      'f',
    );
    expect(documents.map((document) => where(document, ['a']))).toEqual(['1:6', '1:14', '2:30', '4:6']);
  });
});

describe('a large input yields objects before it has all been read', () => {
  const items = Array.from({ length: 600 }, (_, at) => ({
    kind: 'A',
    name: `item-${at}`,
    pad: 'x'.repeat(1000),
  }));
  const list = { apiVersion: 'v1', items, kind: 'List' };

  test.each([
    ['JSON Lines', items.map((item) => JSON.stringify(item)).join('\n')],
    ['YAML documents', toYaml(items)],
    ['a JSON List', JSON.stringify(list, null, 2)],
    ['a YAML List', toYaml([list])],
    ['a YAML List as kubectl indents it', toYaml([list]).replace(/^ {2}/gm, '')],
  ])('%s', async (_, text) => {
    const documents = [];
    let yieldedBeforeTheEnd = 0;
    async function* stdin() {
      yield* inChunks(text, 50_000);
      yieldedBeforeTheEnd = documents.length;
    }
    for await (const document of readDocuments(['-'], { stdin: stdin() })) documents.push(document);

    expect(documents.map(({ value }) => value)).toEqual(items);
    expect(yieldedBeforeTheEnd).toBeGreaterThan(400);
    expect(text.split('\n')[documents[555].locate(['name']).line - 1]).toContain('item-555');
  });
});

describe('a YAML List that is read in batches', () => {
  const filler = `- pad: ${'x'.repeat(1000)}\n`.repeat(300);
  const awkward = [
    '- text: |2\n      indented\n    - not an item\n\n    items:\n',
    '- "quoted\n  - over lines"\n',
    '# a comment\n- flow: [a,\n    b]\n',
    '-\n  - nested\n  - list\n',
    '- keep: |+\n    a\n\n',
  ].join('');

  test('gives what a small one does, wherever a batch ends', () => {
    const once = valuesOf(`items:\n${awkward}kind: List\n`);
    expect(once).toHaveLength(5);
    const copies = 110;
    for (let shift = 0; shift < awkward.length; shift += 13) {
      const text = `pad: ${'x'.repeat(120_000 + shift)}\nitems:\n${awkward.repeat(copies)}kind: List\n`;
      expect(text.length).toBeGreaterThan(128 * 1024);
      expect(valuesOf(text)).toEqual(Array(copies).fill(once).flat());
    }
  });

  test('keeps anchors from batch to batch, and the latest of two that share a name', () => {
    const values = valuesOf(`a: &x 1\nb: &y 1\nitems:\n- v: &x 2\n${filler}- [*x, *y]`);
    expect(values.at(-1)).toEqual([2, 1]);
  });

  test('takes an item that is larger than a batch, and a kind that comes last', () => {
    const big = 'x'.repeat(600_000);
    expect(valuesOf(`apiVersion: v1\nitems:\n- a: ${big}\n- b: 1\nkind: PodList\n`)).toEqual([
      { apiVersion: 'v1', kind: 'Pod', a: big },
      { apiVersion: 'v1', kind: 'Pod', b: 1 },
    ]);
  });

  test.each([
    ['a tab', `- a:\n\tb: 1\n${filler}`, /^f.yaml:304:1: tabs/],
    ['a stray line', `Done\n${filler}`, /^f.yaml:30[34]:\d+: /],
    ['items twice', 'items: []\n', /^f.yaml:303:1: the key "items" is already set on line 2;/],
    ['an end inside a string', '- a: "cut', /^f.yaml:303:\d+: missing closing/],
  ])('names the place of %s', (_, rest, message) => {
    expect(() => valuesOf(`kind: List\nitems:\n${filler}${rest}`)).toThrow(message);
  });

  test.each([
    ['a duplicate key', `- a: 1\n  a: 2\n${filler}`, /^304:3: the key "a" is already set on line 303/],
    ['a field twice', 'kind: List\n', /^303:1: the key "kind" is already set on line 1/],
  ])('warns once of %s', (_, rest, message) => {
    expect(warningsOf(`kind: List\nitems:\n${filler}${rest}`)).toEqual([expect.stringMatching(message)]);
  });

  test('may have brackets that go on at the margin', () => {
    expect(valuesOf(`kind: List\nitems:\n- a: [\n1]\n${filler}${filler}`)[0]).toEqual({ a: [1] });
  });
});

describe('toYaml', () => {
  test('quotes only what needs it, and neither folds nor makes anchors', () => {
    const shared = { long: 'word '.repeat(30).trim() };
    expect(toYaml([{ a: ['yes', '0644', '1e3', '100m', 'a\nb\n'] }, { on: shared, b: shared }])).toBe(
      `a:\n  - "yes"\n  - "0644"\n  - "1e3"\n  - 100m\n  - |\n    a\n    b\n---\n"on":\n  long: ${shared.long}\nb:\n  long: ${shared.long}\n`,
    );
  });

  test('is read back unchanged, and so is JSON', () => {
    fc.assert(
      fc.property(fc.array(fc.record({ v: trickyJson }), { maxLength: 3 }), (values) => {
        const json = JSON.stringify(values);
        expect(JSON.stringify(valuesOf(toYaml(values)))).toBe(json);
        expect(JSON.stringify(valuesOf(`{"items":${json}}`))).toBe(json);
      }),
      { seed: 11, numRuns: 1500 },
    );
  });
});
