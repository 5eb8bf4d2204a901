import { setImmediate } from 'node:timers';

/** A clock whose time passes only in `runFor`, from one timer straight to the next. */
export class Timeline {
  private time = 0;
  /** Latest first. */
  private readonly timers: { at: number; callback?: () => void }[] = [];

  now = () => this.time;
  monotonic = () => this.time;

  after = (milliseconds: number, callback: () => void) => {
    const timer = { at: this.time + Math.max(0, milliseconds), callback };
    this.timers.splice(this.timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => void (timer.callback = undefined);
  };

  /** Promises settle between one moment and the next. */
  async runFor(milliseconds: number) {
    const end = this.time + milliseconds;
    await new Promise(setImmediate);
    while (this.timers.length > 0 && this.timers.at(-1).at <= end) {
      const { at, callback } = this.timers.pop();
      this.time = at;
      callback?.();
      if (this.timers.at(-1)?.at !== at) await new Promise(setImmediate);
    }
    this.time = end;
  }
}
