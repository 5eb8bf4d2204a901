import type { ApiResource } from '../../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../../k8s/kube-object.js';
import { systemClock, type Clock } from '../../util/clock.js';
import { isObject, type Json, type Value } from '../../util/json.js';
import { ApiError, hasStatus, malformed, parseAnswer } from './api-error.js';
import { Exchange } from './exchange.js';
import type {
  ApiCallOptions,
  ApiRequestOptions,
  DeleteOptions,
  KubeApi,
  PatchOptions,
  WriteOptions,
} from './kube-api.js';
import { collectionPath, isAddressable, objectPath } from './resource-path.js';
import { SessionKeeper, type ClusterAccess } from './session.js';

const DEFAULT_TIMEOUT_MS = 10_000;
const JSON_TYPE = 'application/json';
const FORM_TYPE = 'application/x-www-form-urlencoded';
const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

/** A real API server, over HTTP. */
export class ApiClient implements KubeApi {
  private readonly sessions: SessionKeeper;
  private readonly inFlight = new Set<() => void>();
  private readonly pathPrefix: string;
  private closed = false;
  /** Its URL, without any password. It may have a path, as behind Rancher. */
  readonly server: string;

  constructor(
    access: ClusterAccess,
    private readonly clock: Clock = systemClock,
  ) {
    this.pathPrefix = access.url.pathname.replace(/\/$/, '');
    this.server = access.url.origin + this.pathPrefix;
    this.sessions = new SessionKeeper(access, clock);
  }

  /** Loads the credentials now, so that bad ones are reported at start. Sends nothing. */
  async authenticate(): Promise<void> {
    await this.sessions.current();
  }

  async get(
    resource: ApiResource,
    namespace: string,
    name: string,
    options: ApiCallOptions = {},
  ): Promise<KubeObject | undefined> {
    if (!isAddressable(resource, namespace, name)) return undefined;
    try {
      return asObject(await this.request('GET', objectPath(resource, namespace, name), options));
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async create(
    resource: ApiResource,
    object: KubeObject,
    options: Omit<WriteOptions, 'subresource'> = {},
  ): Promise<KubeObject> {
    const path = collectionPath(resource, namespaceOf(object));
    return asObject(
      await this.request('POST', path, { ...options, query: writeQuery(options), body: object }),
    );
  }

  async replace(resource: ApiResource, object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    const path = objectPath(resource, namespaceOf(object), nameOf(object), options.subresource);
    return asObject(
      await this.request('PUT', path, { ...options, query: writeQuery(options), body: object }),
    );
  }

  async patch(
    resource: ApiResource,
    namespace: string,
    name: string,
    body: Json,
    options: PatchOptions,
  ): Promise<KubeObject> {
    const path = objectPath(resource, namespace, name, options.subresource);
    const query = { ...writeQuery(options), force: options.type === 'apply' ? options.force : undefined };
    const contentType = PATCH_TYPES[options.type];
    return asObject(await this.request('PATCH', path, { ...options, query, body, contentType }));
  }

  async delete(
    resource: ApiResource,
    namespace: string,
    name: string,
    { preconditions, ...options }: DeleteOptions = {},
  ): Promise<boolean> {
    if (!isAddressable(resource, namespace, name)) return false;
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', preconditions };
    try {
      await this.request('DELETE', objectPath(resource, namespace, name), { ...options, body });
      return true;
    } catch (error) {
      if (hasStatus(error, 404)) return false;
      throw error;
    }
  }

  async request(method: string, path: string, options: ApiRequestOptions = {}): Promise<Value> {
    const { exchange, finish } = this.begin(method, path, options);
    try {
      const response = await exchange.open();
      const text = await exchange.read(response);
      return response.headers['content-type']?.includes('json') ? parseAnswer(text) : text;
    } finally {
      finish();
    }
  }

  async *stream(path: string, options: ApiRequestOptions = {}): AsyncGenerator<Buffer, void> {
    const { exchange, finish } = this.begin('GET', path, options);
    try {
      yield* (await exchange.open()) as AsyncIterable<Buffer>;
    } catch (error) {
      throw error instanceof ApiError ? error : exchange.explain(error);
    } finally {
      finish();
    }
  }

  /** Aborts the calls in flight, and any later ones. */
  close(): void {
    this.closed = true;
    for (const abort of this.inFlight) abort();
    this.sessions.close();
  }

  private begin(method: string, path: string, options: ApiRequestOptions) {
    const { body, query, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    const { repeatable = method === 'GET' && !query?.watch } = options;
    const isForm = body instanceof URLSearchParams;
    const payload =
      body === undefined ? undefined : Buffer.from(isForm ? body.toString() : JSON.stringify(body));
    const headers = {
      accept: options.accept ?? JSON_TYPE,
      'user-agent': 'tallygate',
      ...(payload && {
        'content-type': options.contentType ?? (isForm ? FORM_TYPE : JSON_TYPE),
        'content-length': payload.length,
      }),
    };
    const repeatUntil = repeatable ? this.clock.monotonic() + timeoutMs : undefined;
    const head = { method, path: this.pathPrefix + path + queryString(query), headers };
    const exchange = new Exchange(this.sessions, { ...head, payload, repeatUntil }, this.clock);

    const abort = (): void => exchange.abort(new ApiError(`${method} ${path} was cancelled`, 0, 'Aborted'));
    const cancelTimer = this.clock.after(timeoutMs, () => {
      const message = `the API server did not finish ${method} ${path} within ${Math.round(timeoutMs)} ms`;
      exchange.abort(new ApiError(message, 0, 'Timeout'));
    });
    if (this.closed || signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    this.inFlight.add(abort);
    const finish = (): void => {
      cancelTimer();
      signal?.removeEventListener('abort', abort);
      this.inFlight.delete(abort);
    };
    return { exchange, finish };
  }
}

const writeQuery = ({ dryRun, fieldManager = 'tallygate' }: WriteOptions) => ({
  fieldManager,
  dryRun: dryRun ? 'All' : undefined,
});

function queryString(query: ApiRequestOptions['query'] = {}): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== '') parameters.set(name, String(value));
  }
  return parameters.size > 0 ? `?${parameters.toString()}` : '';
}

function asObject(answer: Value): KubeObject {
  if (isObject(answer)) return answer;
  throw malformed('it is not an object');
}
