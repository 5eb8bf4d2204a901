import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { ApiError } from '../../../src/kube/client/api-error.js';
import type { KubeApi } from '../../../src/kube/client/kube-api.js';
import { parseWebhookUrl } from '../../../src/webhook/url.js';

const COLLECTION = /(?:\/namespaces\/([^/]+))?\/(\w+)$/;
const PROBE_LABEL = 'tallygate.dev/probe';

const copy = (value) => value && JSON.parse(JSON.stringify(value));
const keyOf = (plural, { namespace, name }) => `${plural} ${namespace || ''}/${name}`;
const specOf = (object) => JSON.stringify({ ...object, metadata: undefined, status: undefined });
export const refusal = (status, message = `refused with ${status}`) => new ApiError(message, status, 'Test');

/** The selectors that Tallygate sends: one name, or one label's presence. */
function selection(path, { fieldSelector, labelSelector }) {
  const [, namespace, wanted] = COLLECTION.exec(path);
  return ({ plural, object: { metadata } }) =>
    plural === wanted &&
    (!namespace || metadata.namespace === namespace) &&
    (!fieldSelector || fieldSelector === `metadata.name=${metadata.name}`) &&
    (!labelSelector || labelSelector in (metadata.labels ?? {}));
}

const resources = ['ConfigMap', 'Namespace', 'Node', 'Pod'].map((kind) => {
  const { plural, namespaced, verbs } = builtinCatalog.find({ group: '', kind });
  return { resource: plural, responseKind: { kind }, verbs, scope: namespaced ? 'Namespaced' : 'Cluster' };
});
const DISCOVERY = {
  '/api': { kind: 'APIGroupDiscoveryList', items: [{ versions: [{ version: 'v1', resources }] }] },
  '/apis': { kind: 'APIGroupDiscoveryList', items: [] },
};

/**
 * As much of an API server as a replica leans on, on an injected clock: versions, compare-and-swap, lists, watches,
 * the probe's refusal, and restores. The cluster tests check the same code against a real one.
 */
export class MemoryApiServer {
  /** Every write that a client got stored. */
  readonly writes = [];
  /** Sees each write before it is stored, dry runs too, and may throw. */
  admit: (write) => void = () => undefined;
  /** While set, webhooks are called by these configurations, whatever is stored. */
  configurationsInUse;
  private revision = 1;
  private uids = 0;
  private entries = new Map();
  private events = [];
  private readonly watches = new Set<() => void>();

  constructor(private readonly clock) {}

  get({ plural }, namespace, name) {
    return copy(this.entries.get(keyOf(plural, { namespace, name }))?.object);
  }

  list(resource) {
    return [...this.entries.values()].flatMap(({ plural, object }) =>
      plural === resource.plural ? copy(object) : [],
    );
  }

  configurations() {
    return ['validating', 'mutating'].flatMap((type) =>
      this.list({ plural: `${type}webhookconfigurations` }),
    );
  }

  /** Creates or overwrites, as a user would. */
  put({ plural }, sent) {
    const key = keyOf(plural, sent.metadata);
    const before = this.entries.get(key)?.object;
    const metadata = {
      ...sent.metadata,
      uid: before?.metadata.uid ?? String(++this.uids).padStart(13, '0'),
      generation: (before?.metadata.generation ?? 0) + Number(!before || specOf(before) !== specOf(sent)),
    };
    const object = this.record(before ? 'MODIFIED' : 'ADDED', plural, { ...sent, metadata });
    this.entries.set(key, { plural, object });
    return copy(object);
  }

  remove({ plural }, namespace, name) {
    const key = keyOf(plural, { namespace, name });
    this.record('DELETED', plural, this.entries.get(key).object);
    this.entries.delete(key);
  }

  /** Returns a function that restores it. As with etcd, open watches are told nothing. */
  backUp() {
    const saved = { revision: this.revision, entries: new Map(this.entries), events: [...this.events] };
    return () => void Object.assign(this, saved);
  }

  /** One caller's connection. `link.isCut` fails its calls, and `link.watchesPaused` is awaited before any event. */
  connect(by, link = {}): KubeApi {
    const reach = () => {
      if (link.isCut) throw new ApiError('the API server is unreachable', 0, 'Network');
    };
    const write = (verb, resource, object, dryRun = false) => {
      reach();
      const { namespace, name, resourceVersion } = object.metadata;
      const call = { by, verb, kind: resource.kind, name, object, at: this.clock.monotonic() };
      this.admit(call);
      const stored = this.get(resource, namespace, name);
      if (!stored && verb !== 'create') throw refusal(404);
      const isOutdated = resourceVersion && resourceVersion !== stored?.metadata.resourceVersion;
      if (stored && (verb === 'create' || isOutdated)) throw refusal(409);
      if (dryRun) return this.callProbeWebhook(copy(object));
      this.writes.push(call);
      return verb === 'delete' ? this.remove(resource, namespace, name) : this.put(resource, object);
    };
    return {
      get: async (resource, namespace, name) => (reach(), this.get(resource, namespace, name)),
      create: async (resource, object, options) => write('create', resource, object, options?.dryRun),
      replace: async (resource, object, options) => write('replace', resource, object, options?.dryRun),
      // Only the patch that status is written by.
      patch: async (resource, namespace, name, [version, status]) => {
        const stored = this.get(resource, namespace, name);
        const metadata = { ...stored?.metadata, name, resourceVersion: version.value };
        return write('patch', resource, { ...stored, metadata, status: status.value });
      },
      delete: async (resource, namespace, name, options) => {
        if (!this.get(resource, namespace, name)) return false;
        write('delete', resource, { metadata: { namespace, name, ...options?.preconditions } });
        return true;
      },
      request: async (_, path, options) => (reach(), DISCOVERY[path] ?? this.page(path, options.query)),
      stream: (path, options) => this.stream(path, options, link, reach),
    };
  }

  private record(type, plural, object) {
    const stored = copy({
      ...object,
      metadata: { ...object.metadata, resourceVersion: String(++this.revision) },
    });
    this.events.push({ type, plural, object: stored, version: this.revision });
    for (const wake of this.watches) wake();
    return stored;
  }

  private callProbeWebhook(object) {
    const webhook = object.metadata.labels?.[PROBE_LABEL];
    const entry = (this.configurationsInUse ?? this.configurations())
      .flatMap(({ webhooks = [] }) => webhooks)
      .find(({ objectSelector }) => webhook && objectSelector.matchLabels?.[PROBE_LABEL] === webhook);
    if (!entry) return object;
    const { hash } = parseWebhookUrl(new URL(entry.clientConfig.url).pathname);
    throw refusal(403, `admission webhook denied the request: ${hash}`);
  }

  private page(path, query) {
    const items = [...this.entries.values()].filter(selection(path, query)).map(({ object }) => object);
    return copy({ metadata: { resourceVersion: String(this.revision) }, items });
  }

  private async *stream(path, { query, signal }, link, reach) {
    const line = (value) => Buffer.from(`${JSON.stringify(value)}\n`);
    reach();
    if (!query.watch) return yield line(this.page(path, query));

    const isSelected = selection(path, query);
    const closesAt = this.clock.monotonic() + query.timeoutSeconds * 1000;
    let position = Number(query.resourceVersion);
    while (true) {
      await link.watchesPaused;
      if (signal.aborted) return;
      reach();
      const due = this.events.filter((event) => event.version > position && isSelected(event));
      const isAhead = position > this.revision;
      position = Math.max(position, this.revision);
      for (const { type, object } of due) yield line({ type, object });
      if (due.length > 0) continue;
      if (this.clock.monotonic() >= closesAt) {
        if (!isAhead)
          yield line({ type: 'BOOKMARK', object: { metadata: { resourceVersion: String(position) } } });
        return;
      }
      await this.nextEvent(closesAt, signal);
    }
  }

  private nextEvent(until, signal) {
    return new Promise<void>((resolve) => {
      const wake = () => {
        cancel();
        this.watches.delete(wake);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const cancel = this.clock.after(until - this.clock.monotonic(), wake);
      this.watches.add(wake);
      signal.addEventListener('abort', wake);
    });
  }
}
