import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import {
  ALL_FIELDS,
  EACH,
  fieldsAt,
  NO_FIELDS,
  projectionOf,
  unionOfAll,
} from '../../../src/k8s/field-set.js';
import { LineSplitter } from '../../../src/kube/watch/line-splitter.js';
import { ListSplitter, parseBatch } from '../../../src/kube/watch/list-splitter.js';

const settings = { seed: 7, numRuns: 500 };
const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const awkwardText = fc.string({ unit: fc.constantFrom(...'"\\[]{},: aé€😀', '"items":[') });

function* chunksOf(text, sizes) {
  const bytes = Buffer.from(text);
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    yield bytes.subarray(at, (at += sizes[turn % sizes.length]));
  }
}

describe('LineSplitter', () => {
  test('gives the same lines wherever the chunks end', () => {
    const property = fc.property(fc.array(awkwardText), awkwardText, chunkSizes, (lines, tail, sizes) => {
      const splitter = new LineSplitter(1000);
      const chunks = [...chunksOf([...lines, tail].join('\n'), sizes)];
      expect(chunks.flatMap((chunk) => [...splitter.push(chunk)])).toEqual(lines.filter(Boolean));
      expect(splitter.unfinished).toBe(tail !== '');
    });
    fc.assert(property, settings);
  });

  test('bounds a line, not the stream', () => {
    const splitter = new LineSplitter(4);
    expect([...splitter.push(Buffer.from('1234\n1234\n123'))]).toEqual(['1234', '1234']);
    expect(() => [...splitter.push(Buffer.from('45'))]).toThrow('over 4 bytes');
  });
});

describe('ListSplitter', () => {
  function split(text, sizes = [1], batchBytes = 1, fields = undefined) {
    const splitter = new ListSplitter(batchBytes, fields);
    for (const chunk of chunksOf(text, sizes)) splitter.push(chunk);
    return splitter.end();
  }

  test('agrees with JSON.parse wherever the chunks and batches end', () => {
    const item = fc.record({ text: awkwardText, items: fc.array(awkwardText), any: fc.jsonValue() });
    const list = fc.record({
      before: fc.array(item, { maxLength: 2 }),
      items: fc.array(item),
      metadata: item,
    });
    const property = fc.property(
      list,
      chunkSizes,
      fc.nat(400),
      fc.nat(2),
      (value, sizes, batchBytes, indent) => {
        const text = JSON.stringify(value, null, indent);
        const { envelope, batches } = split(text, sizes, batchBytes);
        expect(envelope.items).toEqual([]);
        expect({ ...envelope, items: batches.flatMap(parseBatch) }).toEqual(JSON.parse(text));
        if (value.items.length > 0) {
          expect(batches.map(({ count }) => count)).toEqual(batches.map((batch) => parseBatch(batch).length));
        }
      },
    );
    fc.assert(property, { ...settings, numRuns: 200 });
  });

  test('empties nothing that is read, wherever the chunks end', () => {
    const key = fc.constantFrom('a', 'b', '', 'é', '"a', 'a\\', ',"a":', 'items');
    const { object } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 4 }, awkwardText, fc.array(tie('value'), { maxLength: 2 }), tie('object')),
      object: fc.dictionary(key, tie('value'), { maxKeys: 4 }),
    }));
    const read = fc.tuple(
      fc.array(fc.oneof(key, fc.constant(EACH)), { minLength: 1, maxLength: 3 }),
      fc.constantFrom(ALL_FIELDS, NO_FIELDS, { ...NO_FIELDS, keep: 'keys' }),
    );
    let emptied = 0;
    const property = fc.property(fc.array(object), fc.array(read), chunkSizes, (items, reads, sizes) => {
      const fields = unionOfAll(reads.map(([steps, leaf]) => fieldsAt(steps, leaf)));
      const text = JSON.stringify({ metadata: { a: { b: { a: [1] } } }, items });
      const { envelope, batches } = split(text, sizes, 30, fields);
      const parsed = batches.flatMap(parseBatch);
      expect(envelope).toEqual({ ...JSON.parse(text), items: [] });
      expect(parsed.map(projectionOf(fields))).toEqual(items.map(projectionOf(fields)));
      if (JSON.stringify(parsed) !== JSON.stringify(items)) emptied++;
    });
    fc.assert(property, settings);
    expect(emptied).toBeGreaterThan(50);
  });

  test("empties a pod's spec and managedFields when only its phase is read", () => {
    const pod = {
      metadata: { name: 'a', uid: 'u', managedFields: [{ manager: 'kubelet' }] },
      spec: { containers: [{ name: '}' }] },
      status: { phase: 'Running', conditions: [{}] },
    };
    const fields = unionOfAll([fieldsAt(['metadata', 'name']), fieldsAt(['status', 'phase'])]);
    expect(split(JSON.stringify({ items: [pod] }), [1000], 1, fields).batches.flatMap(parseBatch)).toEqual([
      {
        metadata: { name: 'a', uid: 'u', managedFields: [] },
        spec: {},
        status: { phase: 'Running', conditions: [] },
      },
    ]);
  });

  test('ends a batch at the first item boundary past its size', () => {
    const { batches } = split(JSON.stringify({ items: Array(5).fill({ a: 'bcd' }) }), [7], 20);
    expect(batches.map(({ count }) => count)).toEqual([2, 2, 1]);
  });

  test('never takes part of a list, or another object, for a list', () => {
    const text = '{"items":[{"a":1},{"b":2}],"metadata":{}}';
    for (let length = 0; length < text.length; length++) {
      expect(() => split(text.slice(0, length))).toThrow('malformed');
    }
    expect(() => split('{"kind":"Status"}')).toThrow('not a list');
  });
});
