import { expect, test } from '@jest/globals';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { companyCa } from '../support/network/company-ca.js';
import { reviewOf, serveFiles } from '../support/file-mode.js';
import { pod } from '../support/fixtures/objects.js';
import { gatePolicy } from '../support/policies.js';

test('--client-ca may hold an intermediate alone, and admits only its clients', async () => {
  const [ours, theirs] = [companyCa(['api-server']), companyCa(['api-server'])];
  const directory = mkdtempSync(join(tmpdir(), 'tallygate-client-ca-'));
  const file = join(directory, 'ca.crt');
  writeFileSync(file, ours.intermediate);
  const policy = gatePolicy('p', {
    match: { kinds: ['Pod'] },
    rules: [{ name: 'r', require: [{ cel: 'true' }] }],
  });
  const server = await serveFiles([policy], [], { args: [`--client-ca=${file}`] });
  try {
    const post = (client) => server.post('/validate', JSON.stringify(reviewOf(pod('a', 'p'))), client);
    expect((await post(ours.server)).status).toBe(200);
    await expect(post(theirs.server)).rejects.toThrow();
    await expect(post({})).rejects.toThrow();
  } finally {
    await server.close();
    rmSync(directory, { recursive: true });
  }
});
