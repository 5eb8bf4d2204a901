import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { connect } from '../../../src/kube/connect.js';
import { SECRETS } from '../../../src/kube/resources.js';
import { ObjectCache } from '../../../src/kube/watch/object-cache.js';
import { Reflector } from '../../../src/kube/watch/reflector.js';
import { METADATA } from '../../../src/kube/watch/selection.js';
import { systemClock } from '../../../src/util/clock.js';
import { silentLogger } from '../../../src/util/logger.js';
import { eventually } from '../../support/eventually.js';
import { configMap, namespace } from '../../support/fixtures/objects.js';
import { startTcpProxy } from '../../support/network/tcp-proxy.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { recordingSink } from '../../support/recording-sink.js';

const CONFIG_MAPS = { ...SECRETS, kind: 'ConfigMap', plural: 'configmaps' };

describeCluster('watching a real API server', () => {
  const plane = useControlPlane();
  const cleanups = [];
  let count = 0;
  let space, proxy, common;

  beforeEach(async () => {
    space = `space-${++count}`;
    await ok(plane.api.create(namespace(space)));
    proxy = await startTcpProxy(plane);
    const client = await connect({ kubeconfig: proxy.kubeconfig });
    cleanups.push(proxy.stop, () => client.close());
    common = { client, resource: CONFIG_MAPS, namespace: space, clock: systemClock, logger: silentLogger };
  });
  afterEach(async () => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  });

  const create = (name, extras?) => ok(plane.api.create(configMap(space, name, extras)));
  const change = (name, value) => ok(plane.api.patch(configMap(space, name), { data: { value } }));
  const remove = (name) => ok(plane.api.delete(configMap(space, name)));
  const keys = (...names) => names.map((name) => `${space}/${name}`);
  function started(watcher) {
    cleanups.push(() => watcher.stop());
    watcher.start();
    return watcher;
  }

  describe('Reflector', () => {
    function reflect(options = {}) {
      const sink = recordingSink();
      const reports = [];
      const onHealthChange = () => reports.push(reflector.health());
      const timing = { watchSeconds: 1, staleAfterMs: 1500 };
      const reflector = started(new Reflector({ ...common, ...timing, sink, onHealthChange, ...options }));
      const healthy = () =>
        eventually(() => expect(reports.at(-1)).toEqual({ synced: true, stale: false, stalenessSeconds: 0 }));
      return { sink, reports, reflector, healthy };
    }

    test.each([false, true])('lists in pages, then follows (metadataOnly: %s)', async (metadataOnly) => {
      for (const name of 'abc') await create(name);
      const { sink, healthy } = reflect({ pageSize: 2, fields: metadataOnly ? METADATA : undefined });
      await healthy();
      expect(sink.keys()).toEqual(keys('a', 'b', 'c'));
      await remove('a');
      const { metadata } = await change('b', 'é😀');
      await eventually(() => sink.version >= BigInt(metadata.resourceVersion));
      expect(sink.keys()).toEqual(keys('b', 'c'));
      const data = metadataOnly ? undefined : { value: 'é😀' };
      expect(sink.objects.get(`${space}/b`)).toEqual({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data });
    });

    test('a quiet kind stays healthy across its short watches', async () => {
      let watches = 0;
      const clock = { ...systemClock, after: (ms, callback) => (watches++, systemClock.after(ms, callback)) };
      const { reports, sink } = reflect({ clock, staleAfterMs: 5000 });
      await eventually(() => watches > 3);
      expect([reports.length, sink.lists]).toEqual([1, 1]);
    });

    test.each([
      ['cut', 'Network'],
      ['pause', 'Timeout'],
    ])('is stale after a %s, then catches up without a list', async (fault, reason) => {
      const { sink, reports, healthy } = reflect();
      await healthy();
      proxy[fault]();
      await create('missed');
      await eventually(() => expect(reports.at(-1)).toMatchObject({ stale: true, error: { reason } }));
      expect(reports.at(-1).stalenessSeconds).toBeGreaterThanOrEqual(1.5);
      proxy.resume();
      await healthy();
      await eventually(() => expect([sink.keys(), sink.lists]).toEqual([keys('missed'), 1]));
    });

    test('keeps a 403 until the permission arrives', async () => {
      const client = await connect({ kubeconfig: plane.user('tenant').kubeconfig });
      cleanups.push(() => client.close());
      const { reports, healthy } = reflect({ client });
      await eventually(() => expect(reports).toMatchObject([{ synced: false, error: { status: 403 } }]));
      await plane.kubectl([
        'create',
        'rolebinding',
        'all',
        '-n',
        space,
        '--clusterrole=cluster-admin',
        '--user=tenant',
      ]);
      await healthy();
    });

    test('keeps a 404 until the CRD arrives, and again once it goes', async () => {
      const resource = { ...CONFIG_MAPS, group: 'a.test', kind: 'Widget', plural: 'widgets' };
      const { reports, healthy } = reflect({ resource });
      await eventually(() => expect(reports.at(-1).error.status).toBe(404));
      const versions = [
        { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
      ];
      const crd = {
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name: 'widgets.a.test' },
        spec: {
          group: 'a.test',
          scope: 'Namespaced',
          names: { kind: 'Widget', plural: 'widgets' },
          versions,
        },
      };
      await ok(plane.api.create(crd));
      await healthy();
      await ok(plane.api.delete(crd));
      await eventually(() => expect(reports.at(-1)).toMatchObject({ stale: true, error: { status: 404 } }));
    });

    test('relists after a 410, and is healthy only once it is right', async () => {
      await create('deleted');
      const { sink, reports, healthy } = reflect();
      await healthy();
      proxy.cut();
      await remove('deleted');
      await create('added');
      await plane.expireHistory();
      await eventually(() => reports.at(-1).stale);
      proxy.resume();
      await healthy();
      expect([sink.keys(), sink.lists]).toEqual([keys('added'), 2]);
    });
  });

  describe('ObjectCache', () => {
    async function cached(options = {}) {
      const changes = [];
      const onChange = (event) => event && changes.push(event.after ? event.after.data?.value : 'gone');
      const cache = started(new ObjectCache({ ...common, onChange, ...options }));
      await cache.whenSynced();
      const caughtUp = async () => {
        const { metadata } = await create(`marker-${++count}`, { labels: { mine: 'yes' } });
        await eventually(() => cache.get(`${space}/${metadata.name}`) !== undefined);
      };
      return { cache, caughtUp, seen: () => changes.filter(Boolean) };
    }

    test('never goes back to an older version, nor revives what was deleted', async () => {
      const { cache, caughtUp, seen } = await cached();
      proxy.pause();
      const first = await create('a', { data: { value: '1' } });
      await remove('a');
      const second = await create('a', { data: { value: '2' } });
      cache.remember(second);
      cache.remember(first);
      expect(cache.values()).toEqual([
        { ...second, metadata: { ...second.metadata, managedFields: undefined } },
      ]);
      proxy.resume();
      await remove('a');
      await caughtUp();
      cache.remember(second);
      expect(seen()).toEqual(['2', 'gone']);
    });

    test('forgets a remembered object that its watch will never show', async () => {
      const { cache, caughtUp, seen } = await cached({ labelSelector: 'mine=yes' });
      cache.remember(await create('other', { data: { value: '1' } }));
      await caughtUp();
      expect(seen()).toEqual(['1', 'gone']);
    });

    test('keeps no more of a namespace than it is told to', async () => {
      for (const value of 'abc') await create(value, { data: { value } });
      const { cache } = await cached({ maxPerNamespace: 2, keep: ({ metadata }) => ({ metadata }) });
      expect(cache.values().map(({ metadata, data }) => [metadata.name, data])).toEqual([
        ['a', undefined],
        ['b', undefined],
      ]);
      await remove('a');
      await create('d');
      await eventually(() => expect(cache.values().map(({ metadata }) => metadata.name)).toEqual(['b', 'd']));
    });

    test('a relist reports only what changed', async () => {
      for (const value of ['kept', 'lost']) await create(value, { data: { value } });
      const { seen } = await cached();
      proxy.cut();
      await remove('lost');
      await plane.expireHistory();
      proxy.resume();
      await eventually(() => expect(seen()).toEqual(['kept', 'lost', 'gone']));
    });

    test('whenSynced gives up with the cause', async () => {
      const cache = started(new ObjectCache({ ...common, labelSelector: '!!', onChange: () => undefined }));
      await eventually(() => cache.health().error !== undefined);
      await expect(cache.whenSynced(AbortSignal.abort())).rejects.toMatchObject({ status: 400 });
    });
  });
});
