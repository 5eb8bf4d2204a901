import { expect, test } from '@jest/globals';
import { Permissions } from '../../../src/control/permissions.js';
import { builtinCatalog } from '../../../src/model/builtins.js';
import { systemClock } from '../../../src/model/clock.js';
import { POD } from '../../../src/model/kinds.js';
import { silentLogger } from '../../../src/model/logger.js';
import { eventually } from '../../support/eventually.js';
import { startFakeApiServer } from '../../support/fake-api-server.js';

test('however many permissions policies need, all are checked, a few at a time', async () => {
  let open = 0;
  let most = 0;
  const server = await startFakeApiServer((call) => {
    most = Math.max(most, ++open);
    setTimeout(() => {
      open--;
      call.json(201, { status: { allowed: true } });
    }, 20);
  });
  const installation = { client: server.client, clock: systemClock, logger: silentLogger };
  const permissions = new Permissions(
    installation,
    () => builtinCatalog,
    () => undefined,
  );
  const needs = Array.from({ length: 100 }, (_, at) => ({ kind: POD, namespace: `n${at}`, verbs: ['get'] }));
  try {
    await eventually(() => needs.filter((need) => permissions.obstacle(need)).length === 0);
    expect(most).toBeLessThanOrEqual(8);
  } finally {
    permissions.stop();
    await server.stop();
  }
});
