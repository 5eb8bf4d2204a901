import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';

test('the example of the API in the docs runs against the built package', async () => {
  const [, example] = /```js\n([^]*?)```/.exec(readFileSync('docs/testing.md', 'utf8'));
  const args = ['--input-type=module', '--eval', `${example}console.log(violations[0].rule);`];
  expect((await promisify(execFile)(process.execPath, args)).stdout).toBe('host\n');
});
