import type { Logger } from '../../util/logger.js';

/** `isCertain` is false if the evidence has another explanation, such as a Lease that somebody deleted. */
type Listener = (isCertain: boolean) => void;

/**
 * Spreads the news that etcd was restored from a backup. The API server gives no sign of it: a watch from a version
 * that was lost is accepted, and stays silent. Whoever finds that one of its own writes was undone reports it here.
 */
export class Restores {
  private readonly listeners = new Set<Listener>();

  constructor(private readonly logger: Logger) {}

  /** Returns a function that unsubscribes. */
  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  report(evidence: string, isCertain = true): void {
    const verb = isCertain ? 'was' : 'may have been';
    this.logger.warn({ evidence }, `etcd ${verb} restored from a backup; listing everything again`);
    for (const listener of [...this.listeners]) listener(isCertain);
  }
}
