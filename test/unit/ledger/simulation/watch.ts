/** Delivers one kind to a sink as the reflector does, but late, in fits, and with lists that take their time. */
export class Watch {
  private cursor = 0;
  private stalledUntil = 0;
  private staleFrom = Infinity;
  private steps;
  private isScheduled = false;
  private isStopped = false;

  constructor(
    private readonly replica,
    private readonly kind,
    private readonly sink,
  ) {}

  start() {
    this.kind.watchers.add(this.poke);
    this.relist();
    return this;
  }

  isStale = () => this.staleFrom < this.replica.clock.monotonic();
  whyNotReady = () => undefined;

  stop() {
    this.isStopped = true;
    this.kind.watchers.delete(this.poke);
  }

  stall(milliseconds) {
    this.stalledUntil = this.replica.clock.monotonic() + milliseconds;
    // Sooner than a real one, so that requests meet it. It recovers before it has caught up.
    if (milliseconds < 10_000) return;
    this.staleFrom = this.replica.clock.monotonic() + 1000;
    this.replica.clock.after(milliseconds / 2, () => (this.staleFrom = Infinity));
  }

  /** Also cuts short a list that is under way. */
  relist() {
    this.steps = this.list();
    this.poke();
  }

  private *list() {
    const { revision } = this.replica.world.cluster;
    const objects = [...this.kind.objects.values()];
    this.cursor = this.kind.events.length;
    this.sink.beginList();
    for (const object of objects) {
      yield;
      this.sink.upsert(object);
    }
    yield;
    yield* this.sink.endList();
    yield;
    this.sink.advance(revision);
  }

  private readonly poke = () => {
    if (this.isScheduled) return;
    this.isScheduled = true;
    const { clock, world } = this.replica;
    clock.after(Math.max(0, this.stalledUntil - clock.monotonic()) + world.latency(), () => {
      this.isScheduled = false;
      if (this.isStopped) return;
      for (let count = 1 + world.random.below(4); count > 0; count--) this.step();
      if (this.steps || this.cursor < this.kind.events.length) this.poke();
    });
  };

  private step() {
    if (this.steps) {
      if (this.steps.next().done) this.steps = undefined;
    } else if (this.cursor < this.kind.events.length) {
      const { object, isDeletion, version } = this.kind.events[this.cursor++];
      this.sink[isDeletion ? 'remove' : 'upsert'](object);
      this.sink.advance(version);
    }
  }
}
