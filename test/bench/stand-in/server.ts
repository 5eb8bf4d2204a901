// As much of an API server as one replica needs to become ready, holding a project of any size. The real one
// takes 8 GB for 80,000 pods, and can't send events at the rates that are measured. `stand-in.ts` runs this.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { eventually } from '../../support/eventually.js';
import { projectNamespaces, projectNodes, projectPods, projectSecrets, storedPod } from '../project.js';
import { Collection, eventOf, type Event } from './collection.js';

const certDir = process.argv[2];
const size = Number(process.argv[3]);

const PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/[^/]+(?=\/))?\/([^/]+)(?:\/([^/]+))?$/;
const verbs = ['create', 'delete', 'get', 'list', 'update', 'watch'];
const APPS = { groupVersion: 'apps/v1', version: 'v1' };
const DISCOVERY = {
  '/api': { kind: 'APIVersions' },
  '/apis': { kind: 'APIGroupList', groups: [{ name: 'apps', versions: [APPS], preferredVersion: APPS }] },
  '/apis/apps/v1': {
    resources: ['DaemonSet', 'Deployment', 'ReplicaSet'].map((kind) => ({
      name: `${kind.toLowerCase()}s`,
      kind,
      namespaced: true,
      verbs,
    })),
  },
  '/api/v1': {
    resources: [
      { name: 'pods', kind: 'Pod', namespaced: true, verbs },
      { name: 'namespaces', kind: 'Namespace', namespaced: false, verbs },
      { name: 'nodes', kind: 'Node', namespaced: false, verbs },
      { name: 'secrets', kind: 'Secret', namespaced: true, verbs },
    ],
  },
};

const collections = new Map<string, Collection>();
const collection = (plural: string) =>
  collections.get(plural) ?? (collections.set(plural, new Collection()).get(plural) as Collection);
const keep = (into: Collection, object) =>
  into.objects.set(object.metadata.name, Buffer.from(JSON.stringify(object)));

const pods = collection('pods');
for (const pod of projectPods(size)) keep(pods, pod);
for (const namespace of projectNamespaces(size)) keep(collection('namespaces'), namespace);
for (const node of projectNodes()) keep(collection('nodes'), node);
for (const secret of projectSecrets(size)) keep(collection('secrets'), secret);

/** One client writes, so nothing conflicts. */
function write(into: Collection, object) {
  const version = into.version + 1;
  object.metadata.resourceVersion = String(version);
  object.metadata.uid =
    JSON.parse(String(into.objects.get(object.metadata.name) ?? null))?.metadata.uid ?? randomUUID();
  keep(into, object);
  into.publish([eventOf('MODIFIED', object, version)]);
}

async function handle(request: IncomingMessage, response: ServerResponse) {
  const { pathname, searchParams } = new URL(request.url ?? '', 'https://127.0.0.1');
  const number = (name: string) => Number(searchParams.get(name));
  response.setHeader('content-type', 'application/json');
  if (pathname in DISCOVERY) return response.end(JSON.stringify(DISCOVERY[pathname]));
  const [, plural, name] = PATH.exec(pathname) ?? [];
  if (plural === 'selfsubjectaccessreviews') return response.end('{"status":{"allowed":true}}');
  // Tallygate's own Secret is watched by name, which a collection knows nothing of.
  const target = collection(
    plural === 'secrets' && pathname.includes('/namespaces/') ? 'own secrets' : plural,
  );
  if (request.method === 'POST' || request.method === 'PUT') {
    const object = await json(request);
    if (!searchParams.has('dryRun')) write(target, object);
    return response.end(JSON.stringify(object));
  }
  if (number('timeoutSeconds'))
    return target.watch(response, number('resourceVersion'), number('timeoutSeconds'));
  if (!name) return response.end(target.page(number('limit') || Infinity, number('continue')));
  const found = target.objects.get(name);
  return response
    .writeHead(found ? 200 : 404)
    .end(found ?? '{"kind":"Status","code":404,"reason":"NotFound"}');
}

const LIFE = [
  ['ADDED', 'Pending'],
  ['MODIFIED', 'Running'],
  ['MODIFIED', 'Succeeded'],
  ['DELETED', 'Succeeded'],
] as const;
let made = size;
let prepared: Event[] = [];

const commands = {
  /** Whole lives of pods, so that each event changes the inventory, and then two pods that stay, to mark the end. */
  prepare(events: number) {
    let { version } = pods;
    prepared = [];
    while (prepared.length < events) {
      const namespace = `tenant-${2 + (++made % 8)}`;
      for (const [type, state] of LIFE)
        prepared.push(eventOf(type, storedPod(namespace, made, state), ++version));
    }
    for (const marker of [
      storedPod('tenant-2', ++made, 'Running'),
      storedPod('tenant-3', ++made, 'Running'),
    ]) {
      keep(pods, marker);
      prepared.push(eventOf('ADDED', marker, ++version));
    }
    return pods.objects.size;
  },
  /** Publishes what was prepared, evenly over a time. */
  async play(overMs: number) {
    const start = performance.now();
    for (let sent = 0; sent < prepared.length; await delay(5)) {
      const due = Math.ceil(prepared.length * (overMs ? (performance.now() - start) / overMs : 1));
      pods.publish(prepared.slice(sent, due));
      sent = due;
    }
  },
  async relist() {
    await eventually(() => pods.isWatched);
    const { lists } = pods;
    pods.expire();
    await eventually(() => pods.lists > lists && pods.isWatched, { timeoutMs: 180_000 });
  },
};

const tls = { cert: readFileSync(`${certDir}/tls.crt`), key: readFileSync(`${certDir}/tls.key`) };
const server = createServer({ ...tls, keepAliveTimeout: 120_000 }, handle).listen(0, '127.0.0.1', () =>
  process.send?.([(server.address() as AddressInfo).port]),
);
process.on('message', async ([name, argument]) => process.send?.([await commands[name](argument)]));
process.on('disconnect', () => process.exit());
