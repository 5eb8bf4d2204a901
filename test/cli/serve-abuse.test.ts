import { once } from 'node:events';
import { Agent } from 'node:https';
import { connect as connectTcp } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import { reviewOf, serveFiles } from '../support/file-mode.js';
import { configMap, ingress, pod } from '../support/fixtures/objects.js';
import { gatePolicy } from '../support/policies.js';
import { Random } from '../support/random.js';

const MIB = 1024 * 1024;
const policy = gatePolicy(
  'p',
  `
rules:
  - { name: images, match: { kinds: [Pod] }, require: [{ every: "containers[*].image", startsWith: registry.example/ }] }
  - { name: warned, action: Warn, match: { kinds: [Pod] }, require: [{ every: "containers[*].name", equals: app }] }
  - { name: few, match: { kinds: [Pod] }, require: [{ cel: size(containers) < 100 }] }
  - { name: hosts, match: { kinds: [Ingress] }, unique: { keys: ["object.spec.rules[*].host"], compare: Hostname } }
  - { name: keys, match: { kinds: [ConfigMap] }, require: [{ none: object.data.*~, in: [__proto__] }, { path: object.data.constructor, exists: false }] }
`,
);

let server;
beforeAll(async () => {
  // With its heap capped, a server that buffered or leaked would die here.
  server = await serveFiles([policy], [ingress('a', 'first', ['h9999.example.com'])], {
    env: { NODE_OPTIONS: '--max-old-space-size=192' },
  });
});
afterAll(() => server?.close());
afterEach(async () => {
  await eventually(async () => (await server.review(pod('a', 'ordinary'))).allowed);
});

const valid = JSON.stringify(reviewOf(pod('a', 'p')));
const withRequest = (request) => JSON.stringify({ ...reviewOf({}), request });

test.each([
  ['nothing', '', 'the body is not JSON'],
  ['half a review', valid.slice(0, 80), 'the body is not JSON'],
  ['null', 'null', 'needs a "request" object'],
  ['no uid', withRequest({ operation: 'CREATE', object: pod('a', 'p') }), 'request.uid is missing'],
  [
    'an unknown operation',
    withRequest({ uid: 'u', operation: 'PATCH', object: {} }),
    'request.operation must be one of',
  ],
  [
    'an object that is a list',
    withRequest({ uid: 'u', operation: 'CREATE', object: [] }),
    'request.object must be an object',
  ],
  [
    'a million levels',
    `{"request":${'['.repeat(1e6)}${']'.repeat(1e6)}}`,
    'nested more than 200 levels deep',
  ],
])('%s gets a 400', async (_, body, message) => {
  expect(await server.post('/validate', body)).toMatchObject({
    status: 400,
    text: expect.stringContaining(message),
  });
});

test('a damaged review gets an answer or a 400, never a 500', async () => {
  const random = new Random(8);
  const junk = ['"', '{', '[]', 'null', '0', '\\u0000', '"x":', ',', ''];
  const statuses = new Set();
  for (let round = 0; round < 400; round++) {
    const at = Math.floor(random.next() * valid.length);
    const body = valid.slice(0, at) + junk[round % junk.length] + valid.slice(at + (round % 4));
    statuses.add((await server.post(round % 2 ? '/validate' : '/mutate', body)).status);
  }
  expect([...statuses].sort()).toEqual([200, 400]);
});

test('other paths and methods are refused', async () => {
  expect((await server.post('/validated', valid)).status).toBe(404);
  expect((await server.post('/validate', undefined, { method: 'GET' })).status).toBe(405);
});

test.each([
  ['declared', {}],
  ['chunked', { headers: { 'transfer-encoding': 'chunked' } }],
])('a %s body over 8 MiB gets a 413', async (_, options) => {
  expect((await server.post('/validate', ' '.repeat(8 * MIB + 1), options)).status).toBe(413);
});

test('an update of a 3 MiB object is judged', async () => {
  const large = configMap('a', 'c', { data: { blob: 'x'.repeat(3 * MIB) } });
  const changed = { ...large, data: { ...large.data, constructor: 'x' } };
  expect((await server.review(changed, { operation: 'UPDATE', oldObject: large })).status.code).toBe(403);
});

test('__proto__ and constructor are ordinary keys', async () => {
  expect((await server.review(configMap('a', 'c'))).allowed).toBe(true);
  const { status } = await server.review(configMap('a', 'c', { data: JSON.parse('{"__proto__": "x"}') }));
  expect(status.message).toContain('"__proto__"');
});

test('10,000 bad containers get a bounded message that still names every rule', async () => {
  const containers = Array.from({ length: 10_000 }, (_, index) => ({
    name: `c${index}`,
    image: 'x'.repeat(200),
  }));
  const { status, warnings } = await server.review(pod('a', 'p', { spec: { containers } }));
  const lines = status.message.split('\n');
  expect(lines).toHaveLength(21);
  expect(lines[1]).toContain('p/few');
  expect(lines.at(-1)).toBe('and 9981 more');
  expect(warnings.join('').length).toBeLessThan(4096);
});

test('the one taken host among 10,000 is found', async () => {
  const hosts = Array.from({ length: 10_000 }, (_, index) => `h${index}.example.com`);
  const { status } = await server.review(ingress('b', 'many', hosts));
  expect(status.message).toBe(
    'p/hosts: "h9999.example.com" is already taken by an Ingress in another namespace',
  );
});

test('large bodies are shed past the memory limit, while ordinary reviews go on', async () => {
  const calls = Array.from({ length: 12 }, () => server.open('/validate', { agent: new Agent() }));
  for (const { call } of calls) call.write(' '.repeat(7 * MIB));
  expect(await Promise.any(calls.map(({ reply }) => reply))).toMatchObject({
    status: 429,
    headers: { 'retry-after': '1' },
  });
  expect((await server.review(pod('a', 'p'))).allowed).toBe(true);
  for (const { call } of calls) call.destroy();
});

test('stalled clients are dropped, and a flood of them holds nobody up', async () => {
  const silent = Array.from({ length: 500 }, () => connectTcp(server.tls));
  const midHeaders = connectTls(server.tls);
  midHeaders.write('POST /validate HTTP/1.1\r\nHost:');
  const midBody = connectTls(server.tls);
  midBody.write('POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{');
  const sockets = [...silent, midHeaders, midBody];
  const closed = sockets.map(
    (socket) =>
      new Promise((resolve) =>
        socket
          .on('error', () => {})
          .resume()
          .on('close', resolve),
      ),
  );
  await Promise.all(silent.map((socket) => once(socket, 'connect')));

  expect((await server.post('/validate', valid, { agent: new Agent() })).status).toBe(200);
  await Promise.all(closed);
});
