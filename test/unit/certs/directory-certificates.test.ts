import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { DirectoryCertificates } from '../../../src/certs/directory-certificates.js';
import { issueAuthority, issueLeaf } from '../../../src/certs/issue.js';
import { hostsOf } from '../../../src/certs/x509.js';
import { InputError } from '../../../src/util/errors.js';
import { silentLogger } from '../../../src/util/logger.js';
import { eventually } from '../../support/eventually.js';
import { steppedClock } from '../../support/stepped-clock.js';

const DAY = 86_400_000;
const sources = [];
let one, two, directory, clock, changes, warnings;

async function usersFiles() {
  const authority = await issueAuthority('theirs', Date.now(), 90 * DAY);
  const { cert, key } = await issueLeaf(authority, ['a.test'], Date.now());
  return { 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.cert };
}

beforeAll(async () => {
  [one, two] = await Promise.all([usersFiles(), usersFiles()]);
});
beforeEach(() => {
  directory = fs.mkdtempSync(join(tmpdir(), 'tallygate-certs-'));
  [clock, changes, warnings] = [steppedClock(), 0, []];
});
afterEach(() => {
  stopAll();
  fs.rmSync(directory, { recursive: true });
});

const stopAll = () => sources.splice(0).forEach((source) => source.stop());
const read = (name) => fs.readFileSync(join(directory, name), 'utf8');
const onDisk = () => Object.fromEntries(fs.readdirSync(directory).map((name) => [name, read(name)]));

function write(files, into = directory) {
  fs.mkdirSync(into, { recursive: true });
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(join(into, name), text);
}

async function start(options = {}) {
  const logger = { ...silentLogger, warn: (fields) => warnings.push(fields) };
  const onChange = () => changes++;
  const source = new DirectoryCertificates({
    directory,
    hosts: ['a.test'],
    clock,
    logger,
    onChange,
    ...options,
  });
  sources.push(source);
  await source.start();
  return source;
}

async function poll(milliseconds = 1000) {
  clock.step(milliseconds);
  await eventually(() => clock.pendingTimers() > 0, { intervalMs: 2 });
}

test('makes one set for all who start together, with a private key, and reuses it', async () => {
  const [first, ...others] = await Promise.all([start(), start(), start()]);
  const { cert, key, caBundle } = first.current();
  for (const source of [...others, await start()]) expect(source.current()).toEqual(first.current());
  expect(onDisk()).toEqual({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': caBundle });
  expect(fs.statSync(join(directory, 'tls.key')).mode & 0o777).toBe(0o600);
});

test('reissues its own when they lack a host, have expired, or were left unfinished', async () => {
  await start();
  expect(hostsOf((await start({ hosts: ['127.0.0.1'] })).current().cert)).toEqual(['a.test', '127.0.0.1']);
  stopAll();
  clock.step(400 * DAY);
  expect((await start()).current().expiresAt).toBeGreaterThan(clock.now());
  fs.rmSync(join(directory, 'tls.key'));
  fs.mkdirSync(join(directory, '.issuing'));
  fs.utimesSync(join(directory, '.issuing'), 0, 0);
  expect((await start()).current().key).toBe(read('tls.key'));
});

test('renews its own while running', async () => {
  const source = await start();
  const before = source.current();
  await poll(340 * DAY);
  expect(source.current().expiresAt).toBeGreaterThan(before.expiresAt + 300 * DAY);
  expect(source.current().caBundle).toContain(before.caBundle);
});

test.each([
  ['a key alone', () => ({ 'tls.key': one['tls.key'] }), 'tls.crt is missing'],
  ['a CA alone', () => ({ 'ca.crt': one['ca.crt'] }), 'tls.crt is missing'],
  ['another key', () => ({ ...one, 'tls.key': two['tls.key'] }), 'tls.key is not'],
  ['another CA', () => ({ ...one, 'ca.crt': two['ca.crt'] }), 'no certificate in ca.crt signed'],
  ['garbage', () => ({ ...one, 'tls.crt': 'garbage' }), 'tls.crt is not a whole'],
  ['an expired set', () => (clock.step(91 * DAY), one), 'tls.crt expired on'],
])("refuses %s of a user's, and leaves it alone", async (_, make, message) => {
  const files = make();
  write(files);
  const error = await start().catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(`${directory}: ${message}`);
  expect(onDisk()).toEqual(files);
});

test("only warns when a user's certificate lacks a host", async () => {
  write(one);
  await start({ hosts: ['b.test'] });
  expect([onDisk(), warnings]).toEqual([one, [{ directory, hosts: ['b.test'] }]]);
});

test('keeps the last good set while files are half written', async () => {
  write(one);
  const source = await start();
  const before = source.current();
  const cutShort = two['tls.crt'].slice(0, 500);
  for (const files of [{ 'ca.crt': '' }, { 'tls.crt': cutShort }, { 'tls.crt': two['tls.crt'] }, {}]) {
    write(files);
    await poll();
    expect(source.current()).toEqual(before);
  }
  expect([changes, warnings.length]).toEqual([0, 2]);
  write(two);
  await poll();
  expect([changes, source.current().key]).toEqual([1, two['tls.key']]);
});

test("follows a Secret volume's swap, and keeps the previous CA for a while", async () => {
  function mount(version, files) {
    write(files, join(directory, version));
    fs.symlinkSync(version, join(directory, '..tmp'));
    fs.renameSync(join(directory, '..tmp'), join(directory, '..data'));
  }
  mount('..1', one);
  for (const name of Object.keys(one)) fs.symlinkSync(`..data/${name}`, join(directory, name));
  const source = await start();
  mount('..2', two);
  await poll();
  const caBundle = [one['ca.crt'], two['ca.crt']].sort().join('');
  expect(source.current()).toMatchObject({ cert: two['tls.crt'], caBundle });
  await poll(600_000);
  expect([source.current().caBundle, changes]).toEqual([two['ca.crt'], 2]);
});

test('serves under a new CA only once the API server trusts it', async () => {
  write(one);
  let published = one['ca.crt'];
  const source = await start({ isPublished: (bundle) => bundle === published });
  write(two);
  await poll();
  expect(source.current()).toMatchObject({
    cert: one['tls.crt'],
    caBundle: expect.stringContaining(two['ca.crt']),
  });
  published = source.current().caBundle;
  await poll();
  expect(source.current().cert).toBe(two['tls.crt']);
});
