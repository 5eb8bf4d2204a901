import { expect, test } from '@jest/globals';
import { cachedByNamespace } from '../../../src/engine/namespace-cache.js';

test('all filings share one bound, and a name that no namespace can have is not kept', () => {
  const [small, large] = [1, 100_000].map((length) => cachedByNamespace(() => Array(length)));
  const first = small('a');
  expect(small('a')).toBe(first);
  expect(small('a'.repeat(64))).not.toBe(small('a'.repeat(64)));
  for (let at = 0; at < 30; at++) large(`n${at}`);
  expect(small('a')).not.toBe(first);
});
