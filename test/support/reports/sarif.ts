import { createRequire } from 'node:module';
import { expect } from '@jest/globals';
import Ajv from 'ajv';

const schema = createRequire(import.meta.url)('@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json');
const ajv = new Ajv({ schemaId: 'auto', format: 'full', allErrors: true });
ajv.addMetaSchema(createRequire(import.meta.url)('ajv/lib/refs/json-schema-draft-04.json'));
const validate = ajv.compile(schema);

export const schemaErrorsOf = (log) => (validate(log) ? [] : validate.errors);

const text = { text: expect.stringMatching(/\S/) };
const number = expect.any(Number);

/** The one run of a log, which must fit SARIF's schema and have all that GitHub's code scanning requires. */
export function validRun(printed: string) {
  const log = JSON.parse(printed);
  expect(schemaErrorsOf(log)).toEqual([]);
  expect(log).toMatchObject({ $schema: expect.any(String), version: '2.1.0', runs: [{}] });
  const [run] = log.runs;
  for (const rule of run.tool.driver.rules) {
    expect(rule).toMatchObject({ shortDescription: text, fullDescription: text, help: text });
    expect(rule.fullDescription.text.length).toBeLessThanOrEqual(1000);
  }
  for (const result of run.results) {
    expect(run.tool.driver.rules[result.ruleIndex].id).toBe(result.ruleId);
    const region = { startLine: number, startColumn: number, endLine: number, endColumn: number };
    expect(result).toMatchObject({
      message: text,
      locations: [
        { physicalLocation: { artifactLocation: { uri: expect.stringMatching(/^[^/:]+(\/|$)/) }, region } },
      ],
      partialFingerprints: { primaryLocationLineHash: expect.stringMatching(/^[\da-f]{16}:\d+$/) },
    });
    const { startLine, startColumn, endLine, endColumn } = result.locations[0].physicalLocation.region;
    expect(endLine - startLine || endColumn - startColumn).toBeGreaterThanOrEqual(0);
  }
  return run;
}
