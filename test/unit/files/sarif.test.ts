import { expect, test } from '@jest/globals';
import { sarifPieces } from '../../../src/report/sarif.js';

async function runOf(findings) {
  let text = '';
  for await (const piece of sarifPieces(findings)) text += piece;
  return JSON.parse(text).runs[0];
}

const resource = { apiVersion: 'v1', kind: 'Pod', namespace: 'a', name: 'web' };
const finding = (more = {}) => ({ policy: 'p', rule: 'r', action: 'Deny', message: 'no', resource, ...more });

test('no findings make a valid log', async () => {
  expect(await runOf([])).toMatchObject({ results: [], tool: { driver: { name: 'tallygate', rules: [] } } });
});

test('each rule is described once, and results point at it', async () => {
  const { results, tool } = await runOf([finding(), finding({ rule: 's', action: 'Audit' }), finding()]);
  expect(tool.driver.rules.map(({ id }) => id)).toEqual(['p/r', 'p/s']);
  expect(results.map(({ ruleIndex, level }) => `${ruleIndex} ${level}`)).toEqual([
    '0 error',
    '1 note',
    '0 error',
  ]);
  expect(results[0].locations).toEqual([
    { logicalLocations: [{ name: 'web', fullyQualifiedName: 'Pod/a/web', kind: 'resource' }] },
  ]);
});

test("an object's text becomes neither a link nor a placeholder", async () => {
  const { results } = await runOf([finding({ message: 'rules[0] is [here](https://example.com) {0}' })]);
  expect(results[0].message.text).toBe('Pod a/web: rules[0] is \\[here\\](https://example.com) {{0}}');
});

test('a finding is written before the next is asked for', async () => {
  function* findings() {
    yield finding();
    throw new Error('asked too early');
  }
  const pieces = sarifPieces(findings());
  await pieces.next();
  expect((await pieces.next()).value).toContain('"ruleId":"p/r"');
});
