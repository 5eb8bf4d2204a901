import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { parseDocuments } from '../../src/files/documents.js';
import { asObjectDocument } from '../../src/files/object-files.js';
import { isPolicyDocument } from '../../src/files/policy-files.js';
import { runSuites } from '../../src/index.js';
import { BLOCKS, blocksOf } from '../support/fixtures/docs.js';
import { diagnosticsOf, gatePolicy } from '../support/policies.js';

/** A fragment is conditions, rules, or a part of a spec; it is compiled inside a policy on Pod. */
function asPolicy(fragment) {
  const spec = { match: { kinds: ['Pod'] }, rules: [{ name: 'rule', require: [{ cel: 'true' }] }] };
  if (!Array.isArray(fragment)) return gatePolicy('example', { ...spec, ...fragment });
  return gatePolicy('example', {
    ...spec,
    rules: 'name' in fragment[0] ? fragment : [{ name: 'rule', require: fragment }],
  });
}

const scratch = mkdtempSync(join(tmpdir(), 'tallygate-docs-'));
afterAll(() => rmSync(scratch, { recursive: true }));

/** A suite finds the bundled policies beside it, and each block of its page that starts with `# name.yaml`. */
function runSuite({ page, body }) {
  const directory = mkdtempSync(join(scratch, 'suite-'));
  cpSync('policies', directory, { recursive: true });
  for (const block of blocksOf(page)) {
    const [, name] = /^# ([\w.-]+\.yaml)\n/.exec(block.body) ?? [];
    if (name) writeFileSync(join(directory, name), block.body);
  }
  writeFileSync(join(directory, 'the-suite.yaml'), body);
  return runSuites([join(directory, 'the-suite.yaml')]);
}

test.each(BLOCKS)('the example at $page:$line works', async (block) => {
  const documents = parseDocuments(block.body, block.page);
  expect(documents).not.toEqual([]);
  for (const document of documents) {
    const { value } = document;
    if (value.kind === 'GateTest') {
      const { passed, warnings, suites } = await runSuite(block);
      const failures = suites.flatMap(({ cases }) => cases.flatMap(({ failure }) => failure));
      expect({ passed, warnings, failures }).toEqual({ passed: true, warnings: [], failures: [] });
    } else if (isPolicyDocument(document)) {
      expect(diagnosticsOf(value)).toEqual([]);
    } else if (value.apiVersion === undefined) {
      expect(diagnosticsOf(asPolicy(value))).toEqual([]);
    } else {
      expect(() => asObjectDocument(document)).not.toThrow();
    }
  }
});
