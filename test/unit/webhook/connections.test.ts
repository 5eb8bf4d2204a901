import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { afterEach, expect, test } from '@jest/globals';
import { startAdmissionServer } from '../../support/admission-server.js';
import { eventually } from '../../support/eventually.js';
import { reviewOf } from '../../support/file-mode.js';
import { pod } from '../../support/fixtures/objects.js';
import { staticEngineOf } from '../../support/policies.js';

const BODY = JSON.stringify(reviewOf(pod('a', 'p')));
const headers = (seconds) =>
  `POST /validate?timeout=${seconds}s HTTP/1.1\r\nHost: x\r\nContent-Length: ${BODY.length}\r\n\r\n`;
const REQUEST = headers(30) + BODY;

let server;
let decided;
async function start(limits) {
  const { engine } = staticEngineOf([]);
  decided = 0;
  server = await startAdmissionServer(
    { validate: (...call) => (decided++, engine.validate(...call)) },
    { limits },
  );
}
afterEach(() => server.webhook.close());

async function open(options = {}) {
  const accepted = once(server.webhook.server, 'secureConnection');
  const socket = connectTls({ ...server.tls, ...options }).on('error', () => {});
  const client = { socket, heard: '', closed: new Promise((resolve) => socket.on('close', resolve)) };
  socket.on('data', (chunk) => (client.heard += chunk));
  await accepted;
  return client;
}

const statusOf = (client) => eventually(() => /^HTTP\/1.1 (\d+)/.exec(client.heard)?.[1] ?? false);

/** Resolves once everything that was open before has been so for longer than a stalled client is given. */
async function outlastStalledClient() {
  const stalled = await open();
  stalled.socket.write('POST /validate HTTP/1.1\r\nHost:');
  await stalled.closed;
  expect(await statusOf(stalled)).toBe('408');
}

test('a connection that was never used outlasts stalled ones, and then serves', async () => {
  await start({ stalledMs: 300 });
  const spare = await open();
  await outlastStalledClient();
  expect(spare.heard).toBe('');
  spare.socket.write(REQUEST);
  expect(await statusOf(spare)).toBe('200');
});

test('a connection that stalls after a long wait is still dropped', async () => {
  await start({ stalledMs: 300 });
  const late = await open();
  await outlastStalledClient();
  late.socket.write('POST /vali');
  await late.closed;
  expect(await statusOf(late)).toBe('408');
});

test('a body may take as long as its caller waits, and no longer', async () => {
  await start({ stalledMs: 300 });
  const [patient, hasty] = [await open(), await open()];
  patient.socket.write(headers(30));
  hasty.socket.write(headers(1));
  await hasty.closed;
  patient.socket.write(BODY);
  expect([await statusOf(patient), await statusOf(hasty)]).toEqual(['200', '408']);
});

test('connections that stay silent, before the handshake or after it, are closed in the end', async () => {
  await start({ stalledMs: 100, handshakeMs: 1000, idleMs: 1000 });
  const unused = await open();
  await Promise.all([unused.closed, once(connectTcp(server.tls).resume(), 'close')]);
  expect(unused.heard).toBe('');
});

test('at the limit the oldest idle connection makes room, and is told to retry', async () => {
  await start({ most: 3 });
  const busy = await open();
  const arrived = once(server.webhook.server, 'request');
  busy.socket.write(headers(30));
  await arrived;
  const [oldest, newer, newcomer] = [await open(), await open(), await open()];
  await oldest.closed;
  busy.socket.write(BODY);
  for (const { socket } of [newer, newcomer]) socket.write(REQUEST);
  expect(await Promise.all([busy, oldest, newer, newcomer].map(statusOf))).toEqual([
    '200',
    '429',
    '200',
    '200',
  ]);
});

test('a request that crosses the shutdown is told to retry, and is not decided', async () => {
  await start();
  const [spare, busy] = [await open(), await open()];
  const arrived = once(server.webhook.server, 'request');
  busy.socket.write(headers(30));
  await arrived;
  const closing = server.webhook.close();
  spare.socket.write(REQUEST);
  await spare.closed;
  busy.socket.write(BODY);
  await closing;
  expect(spare.heard).toMatch(/^HTTP\/1.1 429 .*\r\nRetry-After: 0\r\n/);
  expect([await statusOf(busy), decided]).toEqual(['200', 1]);
});
