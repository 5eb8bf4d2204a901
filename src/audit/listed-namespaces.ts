import { NAMESPACE, sameKind } from '../k8s/kinds.js';
import { nameOf, namespaceOf, type KubeObject } from '../k8s/kube-object.js';
import type { KubeApi } from '../kube/client/kube-api.js';
import { readOne } from '../kube/watch/read-one.js';
import type { Listing } from './listings.js';

/** Reads the Namespaces that were made after they were listed, whose objects would be judged as if they had no labels. */
export class ListedNamespaces {
  /** Undefined if no rule reads Namespaces. */
  private readonly listing?: Listing;
  private readonly exists = new Map<string, boolean>();
  private isListed = false;

  constructor(
    private readonly client: KubeApi,
    listings: readonly Listing[],
  ) {
    this.listing = listings.find(
      ({ resource, listSinks }) => sameKind(resource, NAMESPACE) && listSinks.length > 0,
    );
  }

  /** To be called with every page of every list. Leaves out the objects whose Namespace has gone since. */
  async admit(from: Listing, items: readonly KubeObject[]): Promise<readonly KubeObject[]> {
    const { listing, exists } = this;
    if (from === listing) for (const item of items) exists.set(nameOf(item), true);
    if (!listing || !this.isListed || !from.resource.namespaced) return items;
    for (const name of items.map(namespaceOf)) {
      if (exists.has(name)) continue;
      const { object } = await readOne(this.client, listing.resource, '', name);
      exists.set(name, object !== undefined);
      if (object) for (const { sink } of listing.listSinks) sink.upsert(object);
    }
    return items.filter((item) => exists.get(namespaceOf(item)));
  }

  ended(listing: Listing): void {
    this.isListed ||= listing === this.listing;
  }
}
