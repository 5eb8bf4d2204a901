import { expect, test } from '@jest/globals';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { POD } from '../../../src/k8s/kinds.js';
import { Permissions } from '../../../src/replica/policies/permissions.js';
import { systemClock } from '../../../src/util/clock.js';
import { silentLogger } from '../../../src/util/logger.js';
import { eventually } from '../../support/eventually.js';
import { startFakeApiServer } from '../../support/network/fake-api-server.js';

test('however many permissions policies need, all are checked, a few at a time', async () => {
  let isAnswering = false;
  const allow = (call) => call.json(201, { status: { allowed: true } });
  const server = await startFakeApiServer((call) => {
    if (isAnswering || call.path === '/marker') allow(call);
  });
  const reviews = () => server.calls.filter(({ path }) => path !== '/marker');
  const installation = { client: server.client, clock: systemClock, logger: silentLogger };
  const permissions = new Permissions(installation, () => builtinCatalog);
  const needs = Array.from({ length: 100 }, (_, at) => ({ kind: POD, namespace: `n${at}`, verbs: ['get'] }));
  try {
    for (const need of needs) permissions.whyNotReady(need);
    await eventually(() => reviews().length >= 8);
    // Whatever was sent along with those arrives before this does.
    await server.client.request('GET', '/marker');
    expect(reviews().length).toBe(8);
    isAnswering = true;
    reviews().forEach(allow);
    await eventually(() => needs.every((need) => !permissions.whyNotReady(need)));
  } finally {
    permissions.stop();
    await server.stop();
  }
});
