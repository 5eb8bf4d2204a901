import { X509Certificate } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { decodeKeyring, encodeKeyring, nextKeyring, nextStepTime } from '../../../src/certs/keyring.js';
import { hostsOf, normalizeHosts } from '../../../src/certs/x509.js';

const START = Date.UTC(2030, 0, 1);
const DAY = 86_400_000;
const step = (ring, day, rest = {}) =>
  nextKeyring(ring, {
    now: START + day * DAY,
    validityMs: 100 * DAY,
    hosts: ['a.test'],
    settled: false,
    ...rest,
  });
const signs = (authority, leaf) =>
  new X509Certificate(leaf.cert).verify(new X509Certificate(authority.cert).publicKey);

let first, staged;
beforeAll(async () => {
  first = await step(undefined, 0);
  staged = await step(first, 60);
});

test('a rotation publishes, waits, switches, and drops the old CA when it expires', async () => {
  expect(await step(first, 59)).toBe(first);
  expect(nextStepTime(first, 100 * DAY)).toBe(START + 60 * DAY);
  expect(staged).toMatchObject({ leaf: first.leaf, bundle: [first.authority.cert, staged.successor.cert] });
  expect(await step(staged, 99)).toBe(staged);

  const switched = await step(staged, 61, { settled: true });
  expect([signs(staged.successor, switched.leaf), switched.bundle]).toEqual([true, staged.bundle]);
  expect(await step(switched, 99)).toBe(switched);
  expect(await step(switched, 100)).toEqual({ ...switched, bundle: [staged.successor.cert] });
});

test('an expired leaf waits for nothing', async () => {
  expect(signs(staged.successor, (await step(staged, 100)).leaf)).toBe(true);
  const fresh = await step(staged, 500);
  expect(fresh.bundle).toEqual([fresh.authority.cert]);
  expect(staged.bundle).not.toContain(fresh.authority.cert);
});

test('hosts of every form are added once, under the same CA, and survive a rotation', async () => {
  const hosts = normalizeHosts([
    'B.test',
    '*.c.test',
    'd_d',
    '10.0.0.1',
    '[::1]',
    '::ffff:1.2.3.4',
    'fd00::',
  ]);
  const wider = await step(staged, 61, { hosts });
  expect([signs(first.authority, wider.leaf), hostsOf(wider.leaf.cert).length]).toEqual([true, 8]);
  expect(await step(wider, 61, { hosts })).toBe(wider);
  expect(hostsOf((await step(wider, 62, { settled: true })).leaf.cert)).toEqual(hostsOf(wider.leaf.cert));
});

test.each(['', 'a b', 'é.test', 'a.test:443', 'fe80::1%eth0'])('%j is refused as a host', (host) => {
  expect(() => normalizeHosts([host])).toThrow("can't certify");
});

test('only a whole and matching keyring is read back', () => {
  const data = encodeKeyring(staged);
  expect(decodeKeyring(data)).toEqual(staged);
  for (const key of ['tls.crt', 'tls.key', 'ca.crt', 'ca.key']) {
    for (const text of [undefined, 'garbage', data[key].slice(0, -100), staged.successor.key]) {
      expect(decodeKeyring({ ...data, [key]: text })).toBeUndefined();
    }
  }
});
