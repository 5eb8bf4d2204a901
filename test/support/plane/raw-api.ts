import { Agent, request as httpsRequest } from 'node:https';

/** A URL path, or an object with at least `apiVersion`, `kind` and, as needed, a name and a namespace. */
export type Target = string | { apiVersion: string; kind: string; metadata?: Record<string, unknown> };

export interface CallOptions {
  subresource?: string;
  query?: Record<string, string | number | boolean>;
  headers?: Record<string, string>;
  dryRun?: boolean;
}

export interface Credentials {
  token?: string;
  cert?: string;
  key?: string;
}

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  apply: 'application/apply-patch+yaml',
};

/** The body of a 2xx reply; anything else throws with the API server's message. */
export async function ok(call: Reply | Promise<Reply>) {
  const { status, body } = await call;
  if (status < 200 || status > 299) throw new Error(`HTTP ${status}: ${body?.message ?? body}`);
  return body;
}

export interface Reply {
  status: number;
  body: ReturnType<typeof JSON.parse>;
  warnings: string[];
}

/** A client that shares no code with the product. It never retries, and a refusal is a reply, not an error. */
export class RawApi {
  private readonly agent: Agent;
  private readonly token?: string;
  private readonly resources = new Map<string, { name: string; namespaced: boolean }>();

  constructor(
    readonly server: string,
    ca: string,
    { token, cert, key }: Credentials,
  ) {
    // The idle time-out is under the API server's 90 s, so that it never closes a socket as we reuse it.
    this.agent = new Agent({ keepAlive: true, timeout: 60_000, ca, cert, key });
    this.token = token;
  }

  get(target: Target, options?: CallOptions) {
    return this.call('GET', target, true, undefined, options);
  }

  /** Lists across all namespaces unless the target has one. */
  async list(target: Target, options?: CallOptions) {
    return this.request('GET', await this.pathOf(target, false, ''), undefined, options);
  }

  /** With `subresource` (`binding`, `eviction`), use `request('POST', path, body)` instead. */
  create(object, options?: CallOptions) {
    return this.call('POST', object, false, object, options);
  }

  replace(object, options?: CallOptions) {
    return this.call('PUT', object, true, object, options);
  }

  patch(target: Target, body, options: CallOptions & { type?: keyof typeof PATCH_TYPES } = {}) {
    const headers = { 'content-type': PATCH_TYPES[options.type ?? 'merge'], ...options.headers };
    return this.call('PATCH', target, true, body, { ...options, headers });
  }

  /** Server-side apply, forced. */
  apply(object, options: CallOptions = {}) {
    const query = { fieldManager: 'tests', force: true, ...options.query };
    return this.patch(object, object, { ...options, type: 'apply', query });
  }

  /** Without a grace period, because no kubelet would finish deleting a bound pod. */
  delete(target: Target, options: CallOptions = {}) {
    const query = { gracePeriodSeconds: 0, ...options.query };
    return this.call('DELETE', target, true, undefined, { ...options, query });
  }

  request(method: string, path: string, body?: unknown, options: CallOptions = {}): Promise<Reply> {
    const url = new URL(this.server + path + (options.subresource ? `/${options.subresource}` : ''));
    for (const [name, value] of Object.entries(options.query ?? {})) url.searchParams.set(name, `${value}`);
    if (options.dryRun) url.searchParams.set('dryRun', 'All');
    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(payload),
      ...(this.token && { authorization: `Bearer ${this.token}` }),
      ...options.headers,
    };
    return new Promise((resolve, reject) => {
      const call = httpsRequest(url, { method, headers, agent: this.agent }, (response) => {
        const chunks: Buffer[] = [];
        response.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
        response.on('end', () => {
          const text = Buffer.concat(chunks).toString();
          resolve({
            status: response.statusCode ?? 0,
            body: response.headers['content-type']?.includes('json') ? parseOrKeep(text) : text,
            warnings: response.headersDistinct.warning ?? [],
          });
        });
      });
      call.on('error', reject).end(payload);
    });
  }

  /** Closes every connection. Later calls open new ones. */
  disconnect() {
    this.agent.destroy();
  }

  private async call(method: string, target: Target, named: boolean, body: unknown, options?: CallOptions) {
    return this.request(method, await this.pathOf(target, named, 'default'), body, options);
  }

  private async pathOf(target: Target, named: boolean, defaultNamespace: string) {
    if (typeof target === 'string') return target;
    const { apiVersion, kind, metadata } = target;
    const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    if (!this.resources.has(`${root}/${kind}`)) {
      for (const row of (await this.request('GET', root)).body.resources ?? []) {
        if (!row.name.includes('/')) this.resources.set(`${root}/${row.kind}`, row);
      }
    }
    const resource = this.resources.get(`${root}/${kind}`);
    if (!resource) throw new Error(`The API server does not serve ${kind} in ${apiVersion}.`);
    const namespace = resource.namespaced && (metadata?.namespace ?? defaultNamespace);
    const collection = `${root}${namespace ? `/namespaces/${namespace}` : ''}/${resource.name}`;
    return named ? `${collection}/${encodeURIComponent(String(metadata?.name))}` : collection;
  }
}

function parseOrKeep(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
