import { expect, test } from '@jest/globals';
import { problemsReport } from '../../../src/report/findings.js';
import { junitPieces } from '../../../src/report/junit.js';
import { sarifPieces } from '../../../src/report/sarif.js';
import { schemaErrorsOf, validRun } from '../../support/reports/sarif.js';
import { gatePolicy, policySet } from '../../support/policies.js';

const reportOf = (findings, more = {}) => ({ findings, notices: () => [], ...more });

async function runOf(findings, more = {}) {
  let text = '';
  for await (const piece of sarifPieces(reportOf(findings, more))) text += piece;
  return validRun(text);
}

const resource = { apiVersion: 'v1', kind: 'Pod', namespace: 'a', name: 'web' };
const finding = (more = {}) => ({ policy: 'p', rule: 'r', action: 'Deny', message: 'no', resource, ...more });

test('no findings make a valid log', async () => {
  expect(await runOf([])).toMatchObject({ results: [], tool: { driver: { name: 'tallygate', rules: [] } } });
});

test('the schema refuses a log that is wrong', () => {
  const results = [{ message: { text: 'no' }, level: 'fatal' }];
  const runs = [{ tool: { driver: { name: 'tallygate' } }, results }];
  expect(schemaErrorsOf({ version: '2.1.0', runs })).toMatchObject([
    { dataPath: '.runs[0].results[0].level' },
  ]);
});

test("a rule is described in its author's words, cut to what GitHub takes", async () => {
  const rules = [{ name: 'r', description: 'Pods have {an} owner.', require: [{ cel: 'true' }] }];
  const policies = policySet([
    gatePolicy('p', { description: 'x'.repeat(2000), match: { kinds: ['Pod'] }, rules }),
  ]);
  const [rule] = (await runOf([finding({ severity: 'high' })], { policies })).tool.driver.rules;
  expect(rule.fullDescription.text).toMatch(/^Pods have {{an}} owner.\n\nxxx/);
  expect(rule.help.text).toContain('x'.repeat(2000));
  expect(rule.properties).toMatchObject({ 'security-severity': '8.0', tags: ['security'] });
});

test('any name makes a path', async () => {
  const { results } = await runOf([finding({ resource: { kind: 'ClusterRole', name: 'system:a b\ud800' } })]);
  expect(results[0].locations[0].physicalLocation.artifactLocation.uri).toBe(
    'cluster/ClusterRole/system%3Aa%20b%EF%BF%BD',
  );
});

test('findings that are alike have fingerprints of their own', async () => {
  const { results } = await runOf([finding({ field: 'rules[0].host' }), finding({ field: 'rules[1].host' })]);
  const [first, second] = results.map(
    ({ partialFingerprints }) => partialFingerprints.primaryLocationLineHash,
  );
  expect(second).toBe(first.replace(':1', ':2'));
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
    {
      physicalLocation: {
        artifactLocation: { uri: 'cluster/a/Pod/web' },
        region: { startLine: 1, startColumn: 1, endLine: 1, endColumn: 2 },
      },
      logicalLocations: [{ name: 'web', fullyQualifiedName: 'Pod/a/web', kind: 'resource' }],
    },
  ]);
});

test("an object's text becomes neither a link nor a placeholder", async () => {
  const { results } = await runOf([finding({ message: 'rules[0] is [here](https://example.com) {0}' })]);
  expect(results[0].message.text).toBe('Pod a/web: rules\\[0\\] is \\[here\\](https://example.com) {{0}}');
});

test.each([
  ['[a[0]](https://example.com)', String.raw`\[a\[0\]\](https://example.com)`],
  [String.raw`[a\]b](https://example.com)`, String.raw`\[a\\\]b\](https://example.com)`],
  [String.raw`rules[0] must match \d`, String.raw`rules[0] must match \d`],
])('%s is written as %s', async (message, written) => {
  const { results } = await runOf([finding({ message })]);
  expect(results[0].message.text).toBe(`Pod a/web: ${written}`);
});

test('a finding is written before the next is asked for', async () => {
  function* findings() {
    yield finding();
    throw new Error('asked too early');
  }
  const pieces = sarifPieces(reportOf(findings()));
  await pieces.next();
  expect((await pieces.next()).value).toContain('"ruleId":"p/r"');
});

test("lint's problems make a valid log, and JUnit fails on a warning only if strict", async () => {
  const problem = { severity: 'warning', file: 'p.yaml', line: 3, column: 5, field: 'spec', message: 'odd' };
  const { results } = await runOf(problemsReport([problem]).findings);
  expect(results).toMatchObject([
    { ruleId: 'lint/warning', level: 'warning', message: { text: 'spec: odd' } },
  ]);
  for (const strict of [false, true]) {
    let text = '';
    for await (const piece of junitPieces(problemsReport([problem], strict))) text += piece;
    expect(text).toContain(`tests="2" failures="${Number(strict)}"`);
  }
});
