import { earlierVersion } from '../cluster/installed-policies.js';
import type { Compiled } from '../engine/policy.js';
import type { Obstacle } from '../inventory/feed.js';
import { listAt, own, type Value } from '../model/json.js';
import type { KindCatalog } from '../model/kinds.js';
import { generationOf, uidOf, type KubeObject } from '../model/kube-object.js';

export interface Versioned {
  readonly name: string;
  readonly generation: number;
}

type ObstacleTo<Loaded> = (loaded: Loaded) => Obstacle | undefined;

/** One that a person must act on comes before one that will pass. */
export const worstObstacle = <Found extends { readonly reason: string }>(
  obstacles: readonly (Found | undefined)[],
): Found | undefined =>
  obstacles.find((obstacle) => obstacle && obstacle.reason !== 'Syncing') ?? obstacles.find(Boolean);

const hasCurrentStatus = (object: KubeObject): boolean =>
  listAt(object, 'status', 'conditions').some(
    (condition) => own(condition, 'observedGeneration') === generationOf(object),
  );

/** One policy or exception on its way into force on this replica. */
export class Rollout<Loaded extends Versioned> {
  /** Of the newest generation, which may be broken. */
  latest: Compiled<Loaded> = { diagnostics: [] };
  /** The newest generation that compiles. */
  accepted?: Loaded;
  /** What requests are judged by. */
  active?: Loaded;
  /** Why `accepted` is not fully in force. */
  obstacle?: Obstacle;
  /** Whether time alone will bring more of it into force. */
  isSyncing = false;
  private compiledFor?: { identity: unknown; catalog: KindCatalog };

  constructor(
    /** The custom resource, or the document from a file. */
    public object: KubeObject,
    readonly isFromFile: boolean,
    private readonly compile: (document: Value, catalog: KindCatalog) => Compiled<Loaded>,
  ) {}

  /** Tells this policy from a deleted one of the same name, in few bytes. */
  get id(): string {
    return uidOf(this.object).slice(0, 13);
  }

  /** Returns whether it compiled anew. */
  update(object: KubeObject, catalog: KindCatalog): boolean {
    this.object = object;
    const identity = this.isFromFile ? object : generationOf(object);
    const isNew = this.compiledFor?.identity !== identity || this.compiledFor.catalog !== catalog;
    if (isNew) {
      this.compiledFor = { identity, catalog };
      this.latest = this.compile(object, catalog);
      this.accepted = this.latest.value ?? this.accepted;
    }
    if (!this.isFromFile) this.followStatus(catalog);
    return isNew;
  }

  /**
   * Puts the accepted generation in force once it has what it reads. A shortfall is reported, but holds nothing
   * back.
   */
  advance(obstacleTo: ObstacleTo<Loaded>, shortfallOf?: ObstacleTo<Loaded>): void {
    const obstacle = this.accepted && obstacleTo(this.accepted);
    if (!obstacle || this.hasNothingBetter(obstacle, obstacleTo)) this.active = this.accepted;
    this.obstacle = obstacle ?? (this.accepted && shortfallOf?.(this.accepted));
    const toActive = this.active === this.accepted ? undefined : this.active && obstacleTo(this.active);
    this.isSyncing = [this.obstacle, toActive].some((one) => one?.reason === 'Syncing');
  }

  private hasNothingBetter(obstacle: Obstacle, obstacleTo: ObstacleTo<Loaded>): boolean {
    // A file has no status to say that its peers enforce it, and a failed list must not switch it off here.
    if (!this.active) return this.isFromFile && obstacle.reason === 'Stale';
    // The edit may be the way out for a generation that is stuck: a change to `failurePolicy: Ignore`, say.
    return (obstacleTo(this.active)?.reason ?? 'Syncing') !== 'Syncing';
  }

  /** After an edit that is broken or can't be enforced, every replica goes by status, whichever edits it saw. */
  private followStatus(catalog: KindCatalog): void {
    const compiled = (version: KubeObject | undefined): Loaded | undefined => {
      if (generationOf(version) === this.accepted?.generation) return this.accepted;
      return version && this.compile(version, catalog).value;
    };
    if (!this.latest.value) {
      const version = earlierVersion(this.object, 'lastAccepted');
      const isNewer = generationOf(version) > (this.accepted?.generation ?? 0);
      if (isNewer || hasCurrentStatus(this.object)) {
        this.accepted = version && (compiled(version) ?? this.accepted);
      }
    }
    this.active ??= compiled(earlierVersion(this.object, 'lastEnforced'));
  }
}
