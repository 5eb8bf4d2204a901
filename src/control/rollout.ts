import { earlierVersion } from '../cluster/installed-policies.js';
import type { Compiled } from '../engine/policy.js';
import type { Obstacle } from '../inventory/feed.js';
import type { Value } from '../model/json.js';
import type { KindCatalog } from '../model/kinds.js';
import { generationOf, uidOf, type KubeObject } from '../model/kube-object.js';

export interface Versioned {
  readonly name: string;
  readonly generation: number;
}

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
    if (this.isFromFile) return isNew;

    // After a broken edit, or one that can't be enforced, a replica that starts does what its peers do.
    const accepted = earlierVersion(object, 'lastAccepted');
    if (generationOf(accepted) > (this.accepted?.generation ?? 0))
      this.accepted = this.compile(accepted, catalog).value ?? this.accepted;
    const enforced = this.active ? undefined : earlierVersion(object, 'lastEnforced');
    if (enforced)
      this.active =
        generationOf(enforced) === this.accepted?.generation
          ? this.accepted
          : this.compile(enforced, catalog).value;
    return isNew;
  }

  /**
   * Puts the accepted generation in force once it has what it reads. One that is obstructed itself is not worth
   * keeping, and the edit may be the way out: a change to `failurePolicy: Ignore`, say.
   */
  advance(obstacleTo: (loaded: Loaded) => Obstacle | undefined): void {
    this.obstacle = this.accepted && obstacleTo(this.accepted);
    const isActiveStuck = (): boolean =>
      ((this.active && obstacleTo(this.active))?.reason ?? 'Syncing') !== 'Syncing';
    if (!this.obstacle || isActiveStuck()) this.active = this.accepted;
  }
}
