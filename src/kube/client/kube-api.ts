import type { ApiResource } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import type { Json, Value } from '../../util/json.js';

export interface ApiCallOptions {
  /** For the whole call, its repeats and the body included. 10 s by default. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  /**
   * Whether it is sent again, within `timeoutMs`, after a 429, a 5xx with `Retry-After` or a reset connection. By
   * default only a read is: a write that got a 5xx may have been stored, and a watch's owner must know of each gap.
   */
  readonly repeatable?: boolean;
}

export interface ApiRequestOptions extends ApiCallOptions {
  /** Undefined and empty values are left out. */
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: Json | URLSearchParams;
  readonly contentType?: string;
  readonly accept?: string;
}

export interface WriteOptions extends ApiCallOptions {
  readonly dryRun?: boolean;
  readonly fieldManager?: string;
  readonly subresource?: string;
}

export interface PatchOptions extends WriteOptions {
  readonly type: 'merge' | 'json' | 'apply';
  /** For `apply`: take over fields that another manager owns. */
  readonly force?: boolean;
}

export interface DeleteOptions extends ApiCallOptions {
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
}

/** The Kubernetes API as raw JSON. Every call has a deadline, and fails with an `ApiError`. */
export interface KubeApi {
  /** Undefined if there is no such object. */
  get(
    resource: ApiResource,
    namespace: string,
    name: string,
    options?: ApiCallOptions,
  ): Promise<KubeObject | undefined>;
  create(
    resource: ApiResource,
    object: KubeObject,
    options?: Omit<WriteOptions, 'subresource'>,
  ): Promise<KubeObject>;
  /** A compare-and-swap when the object carries a resourceVersion: a 409 means that it lost. */
  replace(resource: ApiResource, object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  patch(
    resource: ApiResource,
    namespace: string,
    name: string,
    body: Json,
    options: PatchOptions,
  ): Promise<KubeObject>;
  /** Resolves to whether there was anything to delete. A failed precondition is a 409. */
  delete(resource: ApiResource, namespace: string, name: string, options?: DeleteOptions): Promise<boolean>;
  /** The answer's JSON, or its text if it is not sent as JSON (`/readyz`). `path` is sent as it is given. */
  request(method: string, path: string, options?: ApiRequestOptions): Promise<Value>;
  /** The body of a list or a watch as it arrives. Leaving the loop early closes the connection. */
  stream(path: string, options?: ApiRequestOptions): AsyncIterable<Buffer>;
}
