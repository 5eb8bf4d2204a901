import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { fieldByNameOf, parseFieldPath } from '../../../src/files/baseline/field-names.js';
import { parseDocuments, readDocuments } from '../../../src/files/documents.js';
import { lineInTemplate } from '../../../src/files/templates/template-lines.js';
import { formatFieldPath } from '../../../src/util/errors.js';

async function read(text: string, chunkLength = text.length) {
  const [values, errors] = [[], []];
  const stdin = text.match(new RegExp(`[^]{1,${chunkLength}}`, 'g'));
  for await (const { value, renderedFrom } of readDocuments(['-'], {
    stdin,
    onBadDocument: ({ message }) => errors.push(message),
  }))
    values.push(renderedFrom ? [value, renderedFrom] : value);
  return { values, errors };
}

describe("Helm's comment", () => {
  test.each([1, 7, 1000])('belongs to its own document, in chunks of %i', async (length) => {
    const text =
      '---\r\n# Source: a/charts/b/templates/x y.yaml\r\n# note\r\nn: 1\r\n---\r\nm: 2\r\n'.replace(
        'n: 1',
        'k: 1',
      );
    expect((await read(text, length)).values).toEqual([
      [{ k: 1 }, { path: 'a/charts/b/templates/x y.yaml', line: 2 }],
      { m: 2 },
    ]);
  });

  test.each([
    '# Source: https://example.com/templates/a.yaml\nk: 1',
    '# Source: the wiki\nk: 1',
    '# Source: a/templates/../../../b.yaml\nk: 1',
    'k: 1\n# Source: a/templates/b.yaml\n',
  ])('is not in %j', (text) => {
    expect(parseDocuments(text, 'f.yaml')[0].renderedFrom).toBeUndefined();
  });
});

describe('a document that is broken', () => {
  test.each([3, 1000])('costs no other, in chunks of %i', async (length) => {
    const { values, errors } = await read('a: 1\n---\nb: [\n---\n{"c": 1} x\n---\nd: 4\n', length);
    expect(values).toEqual([{ a: 1 }, { c: 1 }, { d: 4 }]);
    expect(errors).toEqual([expect.stringMatching(/^<stdin>:[34]:/), expect.stringMatching(/^<stdin>:5:/)]);
  });

  test.each([
    '{{- if .Values.on }}\nkind: Pod\n{{- end }}\n',
    'metadata:\n  name: {{ .Release.Name }}\n',
    'metadata:\n  name: {{ include "name" . }}-web\n  labels:\n    {{- include "labels" . | nindent 4 }}\n',
    'spec:\n  args:\n  {{- range .Values.args }}\n    - {{ . }}\n  {{- end }}\n',
    '{% if on %}\nkind: Pod\n{% endif %}\n',
  ])('is called a template if it is one: %j', async (text) => {
    expect((await read(text)).errors).toEqual([expect.stringContaining('this template is not rendered')]);
  });

  test('is not called a template for the braces in a text', async () => {
    const { errors } = await read('alert: |\n  {{ $labels.pod }} is down\na: 1\nb: 2\nc: d: e\n');
    expect(errors).toEqual([expect.stringMatching(/^<stdin>:5:\d+: nested mappings/)]);
  });

  test('names the template that it was rendered from', async () => {
    const { errors } = await read('# Source: a/templates/b.yaml\nc: d: e\n');
    expect(errors).toEqual([expect.stringContaining('(rendered from a/templates/b.yaml)')]);
  });
});

const TEMPLATE = `kind: Service
spec: {}
---
{{- if .Values.enabled }}
kind: Pod
metadata:
  labels:
    {{- include "labels" . | nindent 4 }}
    "example.com/team": a
spec:
  initContainers:
  - image: init
  containers:
    - name: first
      env:
        - image: decoy
      image: one
    {{- range .Values.sidecars }}
    - image: {{ .image }}
    {{- end }}
{{- end }}
`;

test.each([
  ['', 5],
  ['metadata.labels.owner', 7],
  ["metadata.labels['example.com/team']", 9],
  ['spec.initContainers[0].image', 12],
  ['spec.containers[0].image', 17],
  ['spec.containers[0].resources.limits', 14],
  ['spec.containers[4].image', 19],
])('a template writes %j on line %i', (field, line) => {
  expect(lineInTemplate(TEMPLATE, 'Pod', parseFieldPath(field)).line).toBe(line);
});

test('a field is read back as it was written', () => {
  const key = fc.string({ unit: fc.constantFrom(..."a1-.[]'\\\n") });
  const places = fc.array(fc.oneof(fc.nat(20), key), { maxLength: 5 });
  fc.assert(
    fc.property(places, (place) => expect(parseFieldPath(formatFieldPath(place))).toEqual(place)),
    { seed: 1 },
  );
});

test('a field names the items that have a name', () => {
  const object = { 'a[0]': [{}, { name: 'web', ports: [{ port: 1 }] }] };
  expect(fieldByNameOf(object, ['a[0]', 1, 'ports', 0, 'port'])).toBe(`['a[0]'][name="web"].ports[*].port`);
  expect(fieldByNameOf(object, ['a[0]', 0])).toBeUndefined();
});

test("every pod's token volume is the same field", () => {
  const fields = ['x2k9p', 'bq7zz'].map((suffix) =>
    fieldByNameOf([{ name: `kube-api-access-${suffix}` }], [0]),
  );
  expect(fields).toEqual(Array(2).fill('[name="kube-api-access-"]'));
});
