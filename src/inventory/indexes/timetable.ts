const secondOf = (time: number): number => Math.ceil(time / 1000);

/** Entries that each end at a time, to the second. Its own time only goes forward, so what has ended stays so. */
export class Timetable<Key, Entry> {
  private readonly bySecond = new Map<number, Map<Key, Entry>>();
  private second = -Infinity;

  hasPassed(time: number): boolean {
    return secondOf(time) <= this.second;
  }

  set(time: number, key: Key, entry: Entry): void {
    const second = secondOf(time);
    this.bySecond.set(second, (this.bySecond.get(second) ?? new Map<Key, Entry>()).set(key, entry));
  }

  delete(time: number, key: Key): void {
    const entries = this.bySecond.get(secondOf(time));
    if (entries?.delete(key) && entries.size === 0) this.bySecond.delete(secondOf(time));
  }

  /** Takes a step for each second that has gone by, or for each that has entries if those are fewer. */
  advance(now: number, ended: (key: Key, entry: Entry) => void): void {
    const elapsed = Math.floor(now / 1000) - this.second;
    if (elapsed <= 0) return;
    this.second = Math.floor(now / 1000);
    const seconds =
      elapsed < this.bySecond.size
        ? Array.from({ length: elapsed }, (_, ago) => this.second - ago)
        : [...this.bySecond.keys()].filter((second) => second <= this.second);
    for (const second of seconds) {
      for (const [key, entry] of this.bySecond.get(second) ?? []) ended(key, entry);
      this.bySecond.delete(second);
    }
  }
}
