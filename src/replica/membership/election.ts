import { Emitter } from '../../util/emitter.js';
import { WorkQueue, type Runtime } from '../../util/work-queue.js';
import type { Membership } from './membership.js';
import type { ReadinessGate } from './readiness-gate.js';
import type { ElectedRole } from './replica-report.js';

/** A replica that is cut off loses the election by time passing, with no event to say so. */
const REVIEW_MS = 1000;

/** Whether this replica is the elected one of a role: the longest-serving live replica, once it decides. */
export class Election {
  /** `term` has begun or ended. */
  readonly changed = new Emitter();
  private current?: AbortController;
  private wasToldNo = false;
  private readonly queue: WorkQueue;

  constructor(
    private readonly runtime: Runtime,
    private readonly role: ElectedRole,
    private readonly membership: Membership,
    private readonly gate: ReadinessGate,
  ) {
    this.queue = new WorkQueue('review the election', () => this.review(), runtime);
    membership.observed.subscribe(this.queue.trigger);
    gate.opened.subscribe(this.queue.trigger);
  }

  /** Aborts when this replica is found to be elected no longer. Undefined while it is not. */
  get term(): AbortSignal | undefined {
    return this.current?.signal;
  }

  /**
   * To be asked before each write: a process that was frozen may have been replaced, and `term` not have ended yet.
   * A no ends the term, so that a write which was dropped for it is made by the next term, here or on a peer.
   */
  readonly isElected = (): boolean => {
    const isElected = this.gate.isDeciding && this.membership.isFirst(this.role);
    if (!isElected && this.current) {
      this.wasToldNo = true;
      this.queue.trigger();
    }
    return isElected;
  };

  stop(): void {
    this.queue.stop();
    this.endTerm();
  }

  private review(): void {
    this.queue.triggerAfter(REVIEW_MS);
    const isElected = this.isElected();
    if (this.wasToldNo) this.endTerm();
    if (!isElected || this.current) return;
    this.current = new AbortController();
    this.runtime.logger.info({ role: this.role }, 'elected');
    this.changed.emit();
  }

  private endTerm(): void {
    const ended = this.current;
    if (!ended) return;
    this.current = undefined;
    this.wasToldNo = false;
    ended.abort();
    this.runtime.logger.info({ role: this.role }, 'no longer elected');
    this.changed.emit();
  }
}
