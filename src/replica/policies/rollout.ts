import type { NotReadyReason } from '../../inventory/feed.js';
import type { KindCatalog } from '../../k8s/kinds.js';
import { generationOf, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { describeDiagnostic } from '../../policy/compile.js';
import { recordedKinds } from '../../policy/kind-bindings.js';
import type { Compiled } from '../../policy/policy.js';
import { deepEqual, dig, fingerprint, listAt, own } from '../../util/json.js';
import type { PolicyRoom } from './policy-room.js';
import {
  compileEarlier,
  compileLatest,
  type Compile,
  type Earlier,
  type Versioned,
} from './stored-versions.js';

export type { Versioned };

type WhyNotReady<Loaded> = (loaded: Loaded) => NotReadyReason | undefined;

/** One that a person must act on comes before one that will pass. */
export const worstReason = <Found extends { readonly reason: string }>(
  reasons: readonly (Found | undefined)[],
): Found | undefined => reasons.find((found) => found && found.reason !== 'Syncing') ?? reasons.find(Boolean);

const hasCurrentStatus = (object: KubeObject): boolean =>
  listAt(object, 'status', 'conditions').some(
    (condition) => own(condition, 'observedGeneration') === generationOf(object),
  );

/** Whether `after` is not a later state of `before`, as when etcd was restored from a backup. */
const isRewound = (before: KubeObject, after: KubeObject): boolean =>
  generationOf(after) < generationOf(before) ||
  (generationOf(after) === generationOf(before) && !deepEqual(own(after, 'spec'), own(before, 'spec')));

/** One policy or exception on its way into force on this replica. */
export class Rollout<Loaded extends Versioned> {
  /** Of the newest generation, which may be broken. */
  latest: Compiled<Loaded> = { diagnostics: [] };
  /** The newest generation that compiles. */
  accepted?: Loaded;
  /** What requests are judged by. */
  active?: Loaded;
  /** Why `accepted` is not fully in force. */
  notReady?: NotReadyReason;
  /** Whether time alone will bring more of it into force. */
  isSyncing = false;
  private catalog?: KindCatalog;
  /** What `latest` was compiled from, besides its spec. */
  private kindsFingerprint?: string;
  /** The size of a generation that there was no room for. */
  private refusedBytes?: number;

  constructor(
    /** The custom resource, or the document from a file. */
    public object: KubeObject,
    readonly isFromFile: boolean,
    private readonly compile: Compile<Loaded>,
  ) {}

  /** Tells this policy from a deleted one of the same name, in few bytes. */
  get id(): string {
    return uidOf(this.object).slice(0, 13);
  }

  /** Why the newest generation doesn't compile, if it doesn't. */
  get error(): string | undefined {
    const { value, diagnostics } = this.latest;
    if (value) return undefined;
    return diagnostics
      .filter(({ severity }) => severity === 'error')
      .map(describeDiagnostic)
      .join('; ');
  }

  /** The memory that its generations take. */
  get bytes(): number {
    return (this.accepted?.bytes ?? 0) + (this.active === this.accepted ? 0 : (this.active?.bytes ?? 0));
  }

  /** Returns whether it compiled anew. What it loads is taken from `room`. */
  update(object: KubeObject, catalog: KindCatalog, room?: PolicyRoom): boolean {
    const { object: before, bytes } = this;
    // The generation that it replaces is about to go, so an edit that doesn't grow always fits.
    const fits = (needed: number): boolean => !room || needed <= bytes + room.leftFor(object);
    const hasRoomNow = this.refusedBytes !== undefined && fits(this.refusedBytes);
    if (object === before && catalog === this.catalog && !hasRoomNow) return false;
    const compile: Compile<Loaded> = (document, kinds) => {
      const compiled = this.compile(document, kinds);
      const needed = compiled.value?.bytes ?? 0;
      if (!room || fits(needed)) return compiled;
      this.refusedBytes ??= needed;
      return { kindNames: compiled.kindNames, diagnostics: [room.refusal(object, needed)] };
    };
    this.object = object;
    this.catalog = catalog;
    const startsOver = !this.isFromFile && isRewound(before, object);
    if (startsOver) this.accepted = this.active = undefined;

    const isEdited = this.isFromFile ? object !== before : generationOf(object) !== generationOf(before);
    const isNew =
      startsOver || isEdited || hasRoomNow || this.kindsFingerprint !== this.kindsFingerprintIn(catalog);
    if (isNew) {
      this.refusedBytes = undefined;
      this.latest = compileLatest(object, this.withKnownKinds(catalog), compile);
      this.accepted = this.latest.value ?? this.accepted;
      this.kindsFingerprint = this.kindsFingerprintIn(catalog);
    }
    if (!this.isFromFile) this.followStatus(catalog, compile);
    room?.take(object, this.bytes - bytes);
    return isNew;
  }

  /**
   * Puts the accepted generation in force once it has what it reads. A shortfall is reported, but holds nothing
   * back.
   */
  advance(whyNotReady: WhyNotReady<Loaded>, shortfallOf?: WhyNotReady<Loaded>): void {
    const notReady = this.accepted && whyNotReady(this.accepted);
    if (!notReady || this.hasNothingBetter(notReady, whyNotReady)) this.active = this.accepted;
    this.notReady = notReady ?? (this.accepted && shortfallOf?.(this.accepted));
    const toActive = this.active === this.accepted ? undefined : this.active && whyNotReady(this.active);
    this.isSyncing = [this.notReady, toActive].some((one) => one?.reason === 'Syncing');
  }

  private hasNothingBetter(notReady: NotReadyReason, whyNotReady: WhyNotReady<Loaded>): boolean {
    // A file has no status to say that its peers enforce it, and a failed list must not switch it off here.
    if (!this.active) return this.isFromFile && notReady.reason === 'Stale';
    // The edit may be the way out for a generation that is stuck: a change to `failurePolicy: Ignore`, say.
    return (whyNotReady(this.active)?.reason ?? 'Syncing') !== 'Syncing';
  }

  /** A bare name keeps the meaning that it has here. A file has no status to keep it in across a restart. */
  private withKnownKinds(catalog: KindCatalog): KindCatalog {
    return catalog
      .assuming(this.isFromFile ? catalog.oldest : {})
      .assuming({ ...this.active?.bareKinds, ...this.accepted?.bareKinds });
  }

  /** All that is known of the kinds that it names, so that other CRDs come and go without compiling it again. */
  private kindsFingerprintIn(catalog: KindCatalog): string {
    const known = this.withKnownKinds(catalog).assuming(recordedKinds(this.object));
    const kinds = (this.latest.kindNames ?? []).map((name) => name.replace(/\..*/, ''));
    const facts = kinds.map((kind) => [known.assumedGroup(kind), catalog.named(kind)]);
    return fingerprint(JSON.stringify(facts));
  }

  /**
   * After an edit that is broken or can't be enforced, an earlier generation stays in force. Replicas may have seen
   * different ones, or none, and would judge differently, so all take the one that status names.
   */
  private followStatus(catalog: KindCatalog, compile: Compile<Loaded>): void {
    const { object } = this;
    const generationIn = (which: Earlier): number => Number(dig(object, 'status', which, 'generation') ?? 0);
    const compiled = (which: Earlier): Loaded | undefined =>
      generationIn(which) === this.accepted?.generation
        ? this.accepted
        : compileEarlier(object, which, catalog, compile);
    if (!this.latest.value) {
      const generation = generationIn('lastAccepted');
      if (generation > (this.accepted?.generation ?? 0) || hasCurrentStatus(object)) {
        this.accepted = generation > 0 ? (compiled('lastAccepted') ?? this.accepted) : undefined;
      }
    }
    this.active ??= compiled('lastEnforced');
  }
}
