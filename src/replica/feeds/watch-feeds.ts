import type { WatchSource } from '../../inventory/cluster-view.js';
import { sourceName, type Feed, type NotReadyReason, type OpenFeed } from '../../inventory/feed.js';
import type { FieldSet } from '../../k8s/field-set.js';
import { isOnlyInFiles, kindName, type ApiResource, type KindCatalog } from '../../k8s/kinds.js';
import type { KubeObject } from '../../k8s/kube-object.js';
import type { ObjectSink } from '../../k8s/object-sink.js';
import { listPages, type ListPage } from '../../kube/watch/list-pages.js';
import { Reflector } from '../../kube/watch/reflector.js';
import { Emitter } from '../../util/emitter.js';
import type { Installation } from '../installation.js';
import { forbidden, unknownKind } from '../policies/permissions.js';
import type { CatalogWatcher } from './catalog-watcher.js';

/** A CRD can be made again under another plural or scope. */
const addressOf = (resource: ApiResource | undefined): string =>
  [resource?.version, resource?.plural, resource?.namespaced].join();

/** A watch of whichever version of a kind the cluster serves, from when it serves one. */
class WatchFeed implements Feed {
  private resource?: ApiResource;
  private reflector?: Reflector;

  constructor(
    readonly source: WatchSource,
    private readonly watch: (resource: ApiResource) => Reflector,
    private readonly listOnce: (resource: ApiResource, namespace: string) => AsyncIterable<ListPage>,
    private readonly onStop: () => void,
  ) {}

  follow(catalog: KindCatalog): void {
    const resource = catalog.find(this.source.kind);
    if (addressOf(resource) === addressOf(this.resource)) return;
    this.reflector?.stop();
    this.resource = resource;
    this.reflector = resource && this.watch(resource);
    this.reflector?.start();
  }

  get stalenessSeconds(): number {
    return this.reflector?.health().stalenessSeconds ?? 0;
  }

  isStale(): boolean {
    const health = this.reflector?.health();
    return !health?.synced || health.stale;
  }

  whyNotReady(): NotReadyReason | undefined {
    const error = this.reflector?.health().error;
    if (!this.resource || error?.status === 404) return unknownKind(this.source.kind);
    if (error?.status === 403)
      return forbidden(this.resource, this.source.namespace, ['get', 'list', 'watch']);
    // The message is written to status, so it leaves out the error's text, which changes from try to try.
    return (
      error && {
        reason: 'Stale',
        message: `the watch of ${sourceName(this.source)} is stale: it keeps failing`,
      }
    );
  }

  async *list(namespace: string): AsyncIterable<KubeObject> {
    if (!this.resource) throw new Error(unknownKind(this.source.kind).message);
    for await (const { items } of this.listOnce(this.resource, namespace)) yield* items;
  }

  stop(): void {
    this.reflector?.stop();
    this.onStop();
  }
}

/** Feeds an inventory from the API server. */
export class WatchFeeds {
  readonly healthChanged = new Emitter();
  /** A list or a watch failed, and is tried again. */
  readonly restarted = new Emitter<[kind: string]>();
  private readonly feeds = new Set<WatchFeed>();

  constructor(
    private readonly installation: Installation,
    private readonly kinds: CatalogWatcher,
  ) {
    kinds.changed.subscribe(() => {
      for (const feed of this.feeds) feed.follow(kinds.catalog);
    });
  }

  readonly open: OpenFeed = (source, fields, sink) => {
    if (isOnlyInFiles(source.kind)) return this.emptyFeed(sink);
    const feed: WatchFeed = new WatchFeed(
      source,
      (resource) => this.reflector(resource, source, fields, sink),
      (resource, namespace) => listPages(this.installation.client, resource, { namespace, fields }),
      () => this.feeds.delete(feed),
    );
    this.feeds.add(feed);
    feed.follow(this.kinds.catalog);
    return feed;
  };

  /** In seconds, by kind. */
  staleness(): Map<string, number> {
    const worst = new Map<string, number>();
    for (const { source, stalenessSeconds } of this.feeds) {
      const kind = kindName(source.kind);
      worst.set(kind, Math.max(worst.get(kind) ?? 0, stalenessSeconds));
    }
    return worst;
  }

  private emptyFeed(sink: ObjectSink): Feed {
    queueMicrotask(() => {
      sink.beginList();
      Array.from(sink.endList());
      this.healthChanged.emit();
    });
    return { isStale: () => false, whyNotReady: () => undefined, stop: () => undefined };
  }

  private reflector(
    resource: ApiResource,
    source: WatchSource,
    fields: FieldSet,
    sink: ObjectSink,
  ): Reflector {
    return new Reflector({
      ...this.installation,
      resource,
      namespace: resource.namespaced ? source.namespace : '',
      fields,
      sink,
      onHealthChange: this.healthChanged.emit,
      onRestart: () => this.restarted.emit(kindName(source.kind)),
    });
  }
}
