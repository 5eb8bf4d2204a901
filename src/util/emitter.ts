/** The reading side of an `Emitter`. */
export interface Observable<Args extends unknown[] = []> {
  /** Calls the listener at each event, until the signal aborts. Listeners are called in the order they came. */
  subscribe(listener: (...args: Args) => void, signal?: AbortSignal): void;
}

/** Lets a part say that it has changed without knowing who reads it, so that no two parts hold each other. */
export class Emitter<Args extends unknown[] = []> implements Observable<Args> {
  private listeners: readonly ((...args: Args) => void)[] = [];

  subscribe(listener: (...args: Args) => void, signal?: AbortSignal): void {
    if (signal?.aborted) return;
    this.listeners = [...this.listeners, listener];
    signal?.addEventListener('abort', () => {
      this.listeners = this.listeners.toSpliced(this.listeners.indexOf(listener), 1);
    });
  }

  readonly emit = (...args: Args): void => {
    for (const listener of this.listeners) listener(...args);
  };
}
