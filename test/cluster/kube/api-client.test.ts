import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { connect } from '../../../src/kube/connect.js';
import { discover } from '../../../src/kube/discovery.js';
import * as resources from '../../../src/kube/resources.js';
import { listPages } from '../../../src/kube/watch/list-pages.js';
import { METADATA } from '../../../src/kube/watch/selection.js';
import { observed } from '../../support/audits.js';
import { eventually } from '../../support/eventually.js';
import { namespace, node } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';

const { API_SERVICES, CRDS, NODES, SECRETS } = resources;
const secret = (namespace, name, rest = {}) => ({ metadata: { namespace, name }, ...rest });

describeCluster('the API client', () => {
  // Without the watch cache, compaction alone expires a `continue` token.
  const plane = useControlPlane({ apiServerArgs: ['--watch-cache=false'] });
  let client;
  beforeAll(async () => {
    client = await connect({ kubeconfig: plane.kubeconfig });
  });
  afterAll(() => client.close());

  test('writes by compare-and-swap, as tallygate', async () => {
    const created = await client.create(SECRETS, secret('default', 'cas', { data: { a: 'YQ==' } }));
    expect(created.metadata.managedFields[0].manager).toBe('tallygate');
    const replaced = await client.replace(SECRETS, { ...created, data: { a: 'Yg==' } });
    await expect(client.replace(SECRETS, created)).rejects.toMatchObject({ status: 409, reason: 'Conflict' });
    const remove = ({ metadata: { resourceVersion } }) =>
      client.delete(SECRETS, 'default', 'cas', { preconditions: { resourceVersion } });
    await expect(remove(created)).rejects.toMatchObject({ status: 409 });
    expect([await remove(replaced), await remove(replaced)]).toEqual([true, false]);
  });

  test('patches in three ways, and stores nothing on a dry run', async () => {
    await client.create(NODES, node('n'), { dryRun: true });
    expect(await client.get(NODES, '', 'n')).toBeUndefined();
    await ok(plane.api.create(node('n', { labels: { a: 'theirs' } })));
    const patch = (body, options) => client.patch(NODES, '', 'n', body, options);
    const mine = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'n', labels: { a: 'mine' } } };
    await expect(patch(mine, { type: 'apply' })).rejects.toMatchObject({ status: 409 });
    await patch(mine, { type: 'apply', force: true });
    await patch([{ op: 'add', path: '/metadata/labels/b', value: 'json' }], { type: 'json' });
    await patch({ status: { phase: 'Running' } }, { type: 'merge', subresource: 'status' });
    await patch({ metadata: { labels: { a: 'dry' } } }, { type: 'merge', dryRun: true });
    expect(await ok(plane.api.get(mine))).toMatchObject({
      metadata: { labels: { a: 'mine', b: 'json' } },
      status: { phase: 'Running' },
    });
  });

  test('a name is only ever a name', async () => {
    await client.create(SECRETS, secret('default', 'real'));
    const names = [
      '',
      '.',
      '..',
      'real/',
      '../secrets/real',
      'real?x',
      'real#',
      're%61l',
      'a\0',
      '\ud800',
      'é ',
    ];
    for (const name of [...names, 'x'.repeat(100_000)]) {
      expect(await client.get(SECRETS, 'default', name)).toBeUndefined();
      expect(await client.get(SECRETS, name, 'real')).toBeUndefined();
      expect(await client.delete(SECRETS, 'default', name)).toBe(false);
    }
    await expect(client.replace(SECRETS, secret('default', '..'))).rejects.toMatchObject({ status: 400 });
    expect(await client.get(SECRETS, 'default', 'real')).toMatchObject({ kind: 'Secret' });
  });

  describe('credentials', () => {
    async function whoAmI(caller) {
      const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
      return (await caller.request('POST', path, { body: {} })).status.userInfo.username;
    }
    const write = (name, text) => writeFileSync(join(plane.directory, name), text, { mode: 0o700 });
    function connectAs(user) {
      const config = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
      write('custom', JSON.stringify({ ...config, users: [{ name: 'test', user }] }));
      return connect({ kubeconfig: join(plane.directory, 'custom') });
    }

    test('a client certificate', async () => {
      const caller = await connect({ kubeconfig: plane.user('tenant').kubeconfig });
      expect(await whoAmI(caller)).toBe('tenant');
      caller.close();
    });

    test('a token file is read again on a 401', async () => {
      write('token', 'expired');
      const caller = await connectAs({ tokenFile: 'token' });
      await expect(whoAmI(caller)).rejects.toMatchObject({ status: 401 });
      write('token', `${plane.token}\n`);
      expect(await whoAmI(caller)).toBe('admin');
      caller.close();
    });

    test('an exec plugin runs at start and after a 401, not for each call', async () => {
      const answer = (token) =>
        JSON.stringify({ status: { token, expirationTimestamp: '2999-01-01T00:00:00Z' } });
      write('plugin', '#!/bin/sh\necho run >> "$0.runs"\ncat "$0.answer"\n');
      write('plugin.answer', answer('revoked'));
      const caller = await connectAs({ exec: { command: './plugin' } });
      write('plugin.answer', answer(plane.token));
      for (let call = 0; call < 3; call++) expect(await whoAmI(caller)).toBe('admin');
      expect(readFileSync(join(plane.directory, 'plugin.runs'), 'utf8')).toBe('run\nrun\n');
      caller.close();
    });
  });

  describe('listPages', () => {
    const names = [...'abcdefghij'];
    beforeAll(async () => {
      await ok(plane.api.create(namespace('paged')));
      const stringData = { filler: 'x'.repeat(40_000) };
      for (const name of names) await client.create(SECRETS, secret('paged', name, { stringData }));
    });

    async function collect(options, afterFirst = async () => undefined) {
      const pages = [];
      for await (const page of listPages(client, SECRETS, { namespace: 'paged', ...options })) {
        if (pages.push(page) === 1) await afterFirst();
      }
      return { pages, items: pages.flatMap((page) => page.items) };
    }

    test('gives small batches and counts down', async () => {
      const { pages, items } = await collect({ pageSize: 6 });
      expect(items.map((item) => item.metadata.name)).toEqual(names);
      expect(pages.map((page) => page.remaining)).toEqual([8, 6, 4, 2, 0]);
    });

    test('asks for more at a time when objects are small, and fewer when they are large', async () => {
      await ok(plane.api.create(namespace('sizes')));
      const stringData = { filler: 'x'.repeat(12_000) };
      for (let from = 0; from <= 500; from += 20) {
        const batch = Array.from({ length: 20 }, (_, at) => secret('sizes', `s${from + at}`, { stringData }));
        await Promise.all(batch.map((object) => client.create(SECRETS, object)));
      }
      const limitsOf = async (fields) => {
        const { client: observer, limits } = observed(client);
        let listed = 0;
        for await (const { items } of listPages(observer, SECRETS, { namespace: 'sizes', fields }))
          listed += items.length;
        expect(listed).toBe(520);
        return limits;
      };
      expect(await limitsOf(METADATA)).toEqual([500, 2000]);
      // 4 MiB of objects that are a little over 16,000 bytes in base64.
      expect(await limitsOf(undefined)).toEqual([500, expect.closeTo(255, -1)]);
    });

    test('gives metadata under the real kind', async () => {
      const { items } = await collect({ fields: METADATA, fieldSelector: 'metadata.name=c' });
      expect(items).toEqual([
        { apiVersion: 'v1', kind: 'Secret', metadata: expect.objectContaining({ name: 'c' }) },
      ]);
    });

    test('gives the version of an empty list', async () => {
      const { pages } = await collect({ labelSelector: 'no=such' });
      expect(pages).toEqual([{ items: [], remaining: 0, resourceVersion: expect.stringMatching(/^\d+$/) }]);
    });

    test('throws or resumes when the snapshot is compacted away', async () => {
      const compact = () => plane.compact();
      await expect(collect({ pageSize: 2 }, compact)).rejects.toMatchObject({ status: 410 });
      const { items } = await collect({ pageSize: 2, onExpired: 'resume' }, compact);
      expect(items.map((item) => item.metadata.name)).toEqual(names);
    });
  });

  describe('discover', () => {
    test('agrees with the built-in resources', async () => {
      const { catalog } = await discover(client);
      for (const resource of Object.values(resources).filter(({ group }) => group !== 'tallygate.dev')) {
        const subresources = expect.arrayContaining(resource.subresources);
        expect(catalog.find(resource)).toEqual({
          ...resource,
          verbs: expect.arrayContaining(resource.verbs),
          subresources,
        });
      }
    });

    test('prefers a version for every kind, and reports a broken aggregated API', async () => {
      const schema = { openAPIV3Schema: { type: 'object' } };
      for (const [kind, ...served] of [
        ['Both', 'v1beta1', 'v1'],
        ['Old', 'v1beta1'],
      ]) {
        const plural = `${kind.toLowerCase()}s`;
        const versions = served.map((name, at) => ({ name, served: true, storage: at === 0, schema }));
        const spec = { group: 'a.test', scope: 'Cluster', names: { kind, plural }, versions };
        await client.create(CRDS, { metadata: { name: `${plural}.a.test` }, spec });
      }
      const service = { namespace: 'default', name: 'absent' };
      await client.create(API_SERVICES, {
        metadata: { name: 'v1.broken.test' },
        spec: { group: 'broken.test', version: 'v1', service, groupPriorityMinimum: 1, versionPriority: 1 },
      });
      await eventually(async () => {
        const { catalog, failedGroups } = await discover(client);
        expect(['Both', 'Old'].map((kind) => catalog.find({ group: 'a.test', kind })?.version)).toEqual([
          'v1',
          'v1beta1',
        ]);
        expect(failedGroups).toEqual(['broken.test']);
      });
    });
  });
});
