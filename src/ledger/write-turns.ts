import { sleep, type Clock } from '../util/clock.js';

// Replicas that are equally fast lose now and then too, but lose little time by it.
const PATIENCE = { losses: 2, milliseconds: 100 };
/** All that a replica can cost its peers by asking and then dying. */
const LONGEST_TURN_MS = 1000;

/**
 * A compare-and-swap from a slow replica never finds a gap between fast ones. So a replica that keeps losing asks for
 * a turn, with a write that can't conflict, and its peers write nothing until it has. Exactness doesn't depend on it.
 */
export class WriteTurns {
  private turn?: { readonly id: string; readonly seenAt: number; readonly ended: AbortController };
  private askedAs?: string;
  private losses = 0;
  private losingSince = 0;

  constructor(private readonly clock: Clock) {}

  get isOwn(): boolean {
    return this.turn !== undefined && this.turn.id === this.askedAs;
  }

  /** To be called with each version of the ledger that the replica goes by. */
  settle(id: string | undefined): void {
    if (id === this.turn?.id) return;
    this.turn?.ended.abort();
    this.turn =
      id === undefined ? undefined : { id, seenAt: this.clock.monotonic(), ended: new AbortController() };
  }

  /** Resolves when a peer's turn is over. Undefined if no peer has one. */
  waitForPeer(): Promise<void> | undefined {
    const left = this.leftOfPeersTurn();
    return left > 0 ? sleep(this.clock, left, this.turn?.ended.signal) : undefined;
  }

  won(): void {
    this.losses = 0;
  }

  /** Returns whether it is time to ask. */
  lost(writeStartedAt: number): boolean {
    if (this.losses++ === 0) this.losingSince = writeStartedAt;
    return (
      this.losses >= PATIENCE.losses &&
      this.clock.monotonic() - this.losingSince >= PATIENCE.milliseconds &&
      this.leftOfPeersTurn() <= 0
    );
  }

  /** Patience starts again, so two that ask at once don't go on taking the turn from each other. */
  askAs(id: string): string {
    this.askedAs = id;
    this.losses = 0;
    return id;
  }

  private leftOfPeersTurn(): number {
    return this.turn && !this.isOwn ? this.turn.seenAt + LONGEST_TURN_MS - this.clock.monotonic() : 0;
  }
}
