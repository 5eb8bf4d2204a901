import { createServer, type Server } from 'node:http';
import express from 'express';
import type { Registry } from 'prom-client';
import { systemClock } from '../../util/clock.js';
import type { ServerState } from '../server-state.js';
import { Rationed } from './rationed.js';

export interface OpsOptions {
  readonly state: ServerState;
  readonly registry: Registry;
  /** Shown in `/configz`. */
  readonly identity: Readonly<Record<string, string>>;
  readonly whyNotReady: () => string | undefined;
}

const MAX_CONNECTIONS = 256;
/** Requests can be sent without waiting for answers, and each is held until its turn. */
const MAX_REQUESTS_PER_CONNECTION = 100;
const SLOW_CLIENT_MS = 10_000;

/** The plain HTTP port: metrics, probes and `/configz`. */
export function createOpsServer({ state, registry, identity, whyNotReady }: OpsOptions): Server {
  const app = express().disable('x-powered-by').disable('etag').set('env', 'production');
  app.get('/healthz', (_, response) => response.type('text').send('ok\n'));
  app.get('/readyz', (_, response) => {
    const problem = whyNotReady();
    response
      .status(problem ? 503 : 200)
      .type('text')
      .send(`${problem ?? 'ok'}\n`);
  });
  // As bytes, so that slow readers share one copy.
  const metrics = new Rationed(systemClock, async () => Buffer.from(await registry.metrics()));
  app.get('/metrics', async (_, response) =>
    response.set('content-type', registry.contentType).end(await metrics.run()),
  );
  const configz = new Rationed(systemClock, () => {
    const shown = {
      ...identity,
      ready: whyNotReady() === undefined,
      leader: state.isLeader(),
      policies: state.policyStates(),
      exceptions: state
        .policies()
        .exceptions.map(({ name, generation, spec }) => ({ name, generation, expires: spec.expires })),
      watches: state.inventory().sources(),
    };
    return Buffer.from(JSON.stringify(shown, undefined, 2));
  });
  app.get('/configz', async (_, response) => response.type('json').send(await configz.run()));
  const server = createServer(
    { headersTimeout: SLOW_CLIENT_MS, requestTimeout: SLOW_CLIENT_MS, connectionsCheckingInterval: 1000 },
    app,
  );
  server.maxConnections = MAX_CONNECTIONS;
  server.maxRequestsPerSocket = MAX_REQUESTS_PER_CONNECTION;
  return server;
}
