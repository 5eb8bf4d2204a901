import { HeapSizer } from '../inventory/heap-size.js';
import type { Projection } from '../k8s/field-set.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { Listing } from './listings.js';

/**
 * What the tasks that wait for a list to end will read of its objects. Keeping it only saves a second list, so it is
 * the first thing to go when memory runs short.
 */
export class KeptFields {
  private readonly byListing = new Map<
    Listing,
    { objects: KubeObject[]; project: Projection; bytes: number }
  >();
  private readonly sizer = new HeapSizer();
  private bytes = 0;

  constructor(private readonly room: () => number) {}

  begin(listing: Listing, project: Projection): void {
    this.byListing.set(listing, { objects: [], project, bytes: 0 });
  }

  /** To be called for every object that is listed, since indexing one takes room too. */
  offer(listing: Listing, object: KubeObject): void {
    const kept = this.byListing.get(listing);
    if (kept) {
      const fields = kept.project(object) as KubeObject;
      const bytes = this.sizeOf(fields);
      if (bytes === undefined) {
        this.take(listing);
        return;
      }
      kept.objects.push(fields);
      kept.bytes += bytes;
      this.bytes += bytes;
    }
    if (this.bytes > 0 && this.bytes > this.room()) for (const one of this.byListing.keys()) this.take(one);
  }

  /** Gives a listing's objects and forgets them. Undefined unless all were kept. */
  take(listing: Listing): KubeObject[] | undefined {
    const kept = this.byListing.get(listing);
    this.byListing.delete(listing);
    this.bytes -= kept?.bytes ?? 0;
    return kept?.objects;
  }

  /** Undefined for what is nested too deeply to measure, as a custom resource may be. */
  private sizeOf(fields: KubeObject): number | undefined {
    try {
      return this.sizer.bytesOf(fields);
    } catch {
      return undefined;
    }
  }
}
