import { NO_VERSION, type ResourceVersion } from '../k8s/resource-version.js';

// Holds are confirmed within a second. At 10,000 deletions a second this still remembers that long.
const GENERATION_SIZE = 10_000;

/** The last versions of objects that are gone: a pod can come and go before its hold is looked at. */
export class RecentDeletions {
  private newer = new Map<string, ResourceVersion>();
  private older = new Map<string, ResourceVersion>();

  add(uid: string, version: ResourceVersion): void {
    if (this.newer.size >= GENERATION_SIZE)
      [this.older, this.newer] = [this.newer, new Map<string, ResourceVersion>()];
    this.newer.set(uid, version);
  }

  versionOf(uid: string): ResourceVersion {
    return this.newer.get(uid) ?? this.older.get(uid) ?? NO_VERSION;
  }
}
