import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, jest, test } from '@jest/globals';
import { batchedOutput } from '../../../src/server/log-output.js';
import { useDirectories } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';

const directoryWith = useDirectories();

test('a line whose turn comes while a batch is being written is written after it', async () => {
  const file = join(directoryWith({}), 'log');
  const output = batchedOutput(openSync(file, 'w'));
  const lines = [`${'é'.repeat(20_000)}\n`, 'last\n'];
  jest.useFakeTimers({ advanceTimers: true });
  for (const line of lines) output.write(line);
  jest.advanceTimersToNextTimer();
  await eventually(() => expect(readFileSync(file, 'utf8')).toBe(lines.join('')));
  jest.useRealTimers();
});
