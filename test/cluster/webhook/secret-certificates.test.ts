import { X509Certificate } from 'node:crypto';
import { createServer } from 'node:https';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { SecretCertificates } from '../../../src/certs/secret-certificates.js';
import { SecretToken } from '../../../src/certs/secret-token.js';
import { hostsOf, readCertificates } from '../../../src/certs/x509.js';
import { connect } from '../../../src/kube/connect.js';
import { systemClock } from '../../../src/util/clock.js';
import { InputError } from '../../../src/util/errors.js';
import { silentLogger } from '../../../src/util/logger.js';
import { eventually } from '../../support/eventually.js';
import { configMap } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';

const DAY = 86_400_000;
const FORMAT = 'tallygate.dev/format';

describeCluster('certificates in a Secret', () => {
  const plane = useControlPlane();
  const cleanups = [];
  let count = 0;
  let client, name, writes;

  beforeAll(async () => {
    client = await connect({ kubeconfig: plane.kubeconfig });
  });
  afterAll(() => client.close());
  beforeEach(() => {
    [name, writes] = [`tls-${++count}`, 0];
  });
  afterEach(() => cleanups.splice(0).forEach((cleanup) => cleanup()));

  const secret = (rest = {}, metadata = {}) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, ...metadata },
    ...rest,
  });
  const stored = () => ok(plane.api.get(secret()));
  const stateOf = (replica) => ({ ...replica.current(), token: replica.token() });

  async function start(options = {}, Source = SecretCertificates) {
    const replica = new Source({
      client,
      namespace: 'default',
      name,
      hosts: ['127.0.0.1'],
      clock: systemClock,
      logger: { ...silentLogger, info: () => writes++ },
      isPublished: () => false,
      onChange: () => undefined,
      ...options,
    });
    cleanups.push(() => replica.stop());
    await replica.start();
    return replica;
  }

  test.each([
    ['absent', undefined],
    ['empty', {}],
    ['garbage', { stringData: { 'tls.crt': 'x', 'ca.key': 'y', token: '../z' } }],
  ])('replicas that start together on a Secret that is %s have one winner', async (_, content) => {
    if (content) await ok(plane.api.create(secret(content)));
    const [first, ...others] = (await Promise.all([start(), start(), start()])).map(stateOf);
    expect(others).toEqual([first, first]);
    expect(first.token).toMatch(/^[0-9a-f]{32}$/);
    const { data, metadata } = await stored();
    expect([atob(data['tls.crt']), metadata.annotations[FORMAT]]).toEqual([first.cert, '1']);
    await eventually(() => expect(writes).toBe(1));
  });

  test.each([
    ['deleted', () => plane.api.delete(secret())],
    ['emptied', () => plane.api.patch(secret(), { data: null })],
    ['damaged', () => plane.api.patch(secret(), { stringData: { 'ca.key': 'x', token: '' } })],
  ])('a Secret that is %s is restored as it was', async (_, harm) => {
    await ok(plane.api.create(secret({}, { labels: { owner: 'helm' } })));
    let changes = 0;
    await Promise.all([start({ onChange: () => changes++ }), start()]);
    const { data } = await stored();
    await ok(harm());
    await eventually(async () =>
      expect(await stored()).toMatchObject({ data, metadata: { labels: { owner: 'helm' } } }),
    );
    expect(changes).toBe(0);
  });

  test("the leaf grows to cover every replica's hosts, under the same CA", async () => {
    const first = await start({ hosts: ['a.test'] });
    const { caBundle } = first.current();
    const second = await start({ hosts: ['b.test'] });
    expect([hostsOf(second.current().cert), second.current().caBundle]).toEqual([
      ['a.test', 'b.test'],
      caBundle,
    ]);
    await eventually(() => expect(first.current()).toEqual(second.current()));
  });

  test('the API server trusts every replica at every step of a rotation', async () => {
    // Time jumps, but timers stay real for the watches. The first jump lands on the API server's own time.
    let skipped = 0;
    const clock = {
      ...systemClock,
      now: () => Date.now() - 220 * DAY + skipped,
      monotonic: () => performance.now() + skipped,
    };
    function skip(milliseconds) {
      skipped += milliseconds;
      for (const replica of replicas) replica.recheck();
    }
    let published = '';
    let asked = 0;
    const isPublished = (bundle) => (asked++, bundle === published);
    const replicas = await Promise.all([start({ clock, isPublished }), start({ clock, isPublished })]);
    const before = replicas[0].current();
    const all = (check) => eventually(() => replicas.forEach((replica) => check(replica.current())));

    skip(220 * DAY);
    await all(({ caBundle }) => expect(readCertificates(caBundle)).toHaveLength(2));
    const askedBefore = asked;
    skip(120_000);
    await eventually(() => asked > askedBefore);
    const staged = replicas[0].current();
    expect([staged.cert, atob((await stored()).data['tls.crt'])]).toEqual([before.cert, before.cert]);

    published = staged.caBundle;
    const publishedAt = clock.monotonic();
    await eventually(() => (skip(1000), replicas[0].current().cert !== before.cert));
    expect(clock.monotonic() - publishedAt).toBeGreaterThanOrEqual(60_000);
    await all((current) => expect(current).toEqual({ ...replicas[0].current(), caBundle: published }));
    const after = replicas[0].current();

    expect(await callWebhook(before, before.caBundle)).toMatch('reached');
    expect(await callWebhook(before, published)).toMatch('reached');
    expect(await callWebhook(after, published)).toMatch('reached');
    expect(await callWebhook(after, before.caBundle)).toMatch('unknown authority');

    skip(147 * DAY);
    await all(({ caBundle }) => expect(readCertificates(caBundle)).toHaveLength(1));
    const root = new X509Certificate(replicas[0].current().caBundle);
    expect(new X509Certificate(after.cert).verify(root.publicKey)).toBe(true);
  });

  /** What the API server says when it calls a webhook that serves this pair and denies everything. */
  async function callWebhook({ cert, key }, caBundle) {
    const server = createServer({ cert, key }, async (request, response) => {
      const review = JSON.parse(Buffer.concat(await request.toArray()).toString());
      const answer = { uid: review.request.uid, allowed: false, status: { message: 'reached' } };
      response.writeHead(200, { 'content-type': 'application/json', connection: 'close' });
      response.end(JSON.stringify({ ...review, response: answer }));
    });
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    cleanups.push(() => server.close());
    const labels = { call: String(++count) };
    const webhook = {
      name: 'certificates.a.test',
      clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(caBundle) },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
      objectSelector: { matchLabels: labels },
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
    await ok(plane.api.apply({ ...type, metadata: { name }, webhooks: [webhook] }));
    return eventually(async () => {
      const { status, body } = await plane.api.create(configMap('default', 'probe', { labels }), {
        dryRun: true,
      });
      return status !== 201 && body.message;
    });
  }

  test('rotates by itself with a life of 20 s', async () => {
    const replica = await start({ validityMs: 20_000, isPublished: () => true });
    const before = replica.current();
    await eventually(() => expect(replica.current().expiresAt).toBeGreaterThan(before.expiresAt));
  });

  test('serves the token alone, and leaves other keys be', async () => {
    await ok(plane.api.create(secret({ data: { theirs: '/w==' } })));
    const [first, second] = await Promise.all([start({}, SecretToken), start({}, SecretToken)]);
    expect((await stored()).data).toEqual({ theirs: '/w==', token: btoa(first.token()) });
    expect([second.token(), (await start()).token()]).toEqual([first.token(), first.token()]);
  });

  test('never writes a newer format', async () => {
    const created = await ok(plane.api.create(secret({}, { annotations: { [FORMAT]: '2' } })));
    await expect(start()).rejects.toThrow('from a newer Tallygate');
    expect(await stored()).toEqual(created);
  });

  test('says what permission it lacks, and needs none beyond its one Secret', async () => {
    const limited = await connect({ kubeconfig: plane.user('replica').kubeconfig });
    cleanups.push(() => limited.close());
    const error = await start({ client: limited }).catch((caught) => caught);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(/cannot list.*needs get, list, watch and update/);

    await ok(plane.api.create(secret()));
    await plane.kubectl([
      'create',
      'role',
      name,
      '--verb=get,list,watch,update',
      `--resource=secrets`,
      `--resource-name=${name}`,
    ]);
    await plane.kubectl(['create', 'rolebinding', name, `--role=${name}`, '--user=replica']);
    expect((await start({ client: limited })).current().cert).toBe(atob((await stored()).data['tls.crt']));
  });
});
