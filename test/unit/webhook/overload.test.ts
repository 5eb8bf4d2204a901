import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DirectoryCertificates } from '../../../src/control/certificates/directory-certificates.js';
import { Engine } from '../../../src/engine/engine.js';
import { builtinCatalog } from '../../../src/model/builtins.js';
import { systemClock as clock } from '../../../src/model/clock.js';
import { silentLogger as logger } from '../../../src/model/logger.js';
import { AdmissionServer, MAX_DECIDING } from '../../../src/webhook/admission-server.js';
import { Metrics } from '../../../src/webhook/metrics.js';
import { Reviewer } from '../../../src/webhook/reviewer.js';
import { eventually } from '../../support/eventually.js';
import { reviewOf } from '../../support/file-mode.js';
import { pod } from '../../support/objects.js';
import { gatePolicy, sandboxOf } from '../../support/policies.js';

const policy = gatePolicy(
  'p',
  `
match: { kinds: [Pod] }
variables: [{ name: settings, lookup: { kind: ConfigMap, name: settings, live: true } }]
rules: [{ name: r, require: [{ path: variables.settings, exists: false }] }]
`,
);

test('past the limit, reviews are shed with a retryable error instead of queued', async () => {
  // An API server that answers no read until it is told to.
  const stalled = [];
  const reader = () => new Promise((resolve) => stalled.push(resolve));
  const { policies, inventory } = sandboxOf([policy]);
  const frozen = { now: () => 0, monotonic: () => 0, after: () => () => {} };
  const engine = new Engine({
    policies: () => policies,
    catalog: () => builtinCatalog,
    inventory,
    clock: frozen,
    reader,
  });
  const backend = { engine: () => engine, isDeciding: () => true, accepts: () => true };

  const directory = mkdtempSync(join(tmpdir(), 'tallygate-overload-'));
  const source = new DirectoryCertificates({ directory, hosts: ['127.0.0.1'], clock, logger, onChange() {} });
  await source.start();
  source.stop();
  const certificates = source.current();
  const metrics = new Metrics(() => true);
  const webhook = new AdmissionServer({
    reviewer: new Reviewer(backend, metrics, logger),
    metrics,
    logger,
    certificates,
  });
  await once(webhook.server.listen(0, '127.0.0.1'), 'listening');

  const agent = new Agent({ ca: certificates.caBundle });
  const options = {
    agent,
    host: '127.0.0.1',
    port: webhook.server.address().port,
    method: 'POST',
    path: '/validate',
  };
  async function post() {
    const [response] = await once(request(options).end(JSON.stringify(reviewOf(pod('a', 'p')))), 'response');
    return [response.resume().statusCode, response.headers['retry-after']];
  }
  try {
    const waiting = [];
    while (waiting.length < MAX_DECIDING) {
      waiting.push(...Array.from({ length: 8 }, post));
      await eventually(() => stalled.length === waiting.length, { intervalMs: 5 });
    }
    expect(await post()).toEqual([429, '1']);
    for (const answer of stalled) answer([]);
    expect(new Set((await Promise.all(waiting)).map(([status]) => status))).toEqual(new Set([200]));
  } finally {
    await webhook.close();
    rmSync(directory, { recursive: true });
  }
});
