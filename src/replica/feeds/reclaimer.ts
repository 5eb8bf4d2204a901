import { DutyCycle } from '../../util/pacer.js';
import { WorkQueue, type Runtime } from '../../util/work-queue.js';

const EVERY_MS = 2000;
/**
 * A tenant can have its namespace listed again and again, so that gets a twentieth of the time. A list in the middle
 * of a clean-up must not put off the one that ends it, so half a minute of them can be saved up.
 */
const SHARE = { parts: 20, savedMs: 600_000 };

/** Once triggered, keeps giving the objects that there was no room for another try. */
export function reclaimerOf(runtime: Runtime, reclaim: () => Promise<void>): WorkQueue {
  const time = new DutyCycle(runtime.clock, SHARE);
  const work = async (): Promise<void> => {
    // After a failure the queue comes back by its own back-off, which knows nothing of the share.
    if (time.owedMs === 0) await time.run(reclaim);
    queue.triggerAfter(EVERY_MS + time.owedMs);
  };
  const queue = new WorkQueue('take in objects that were left out', work, runtime);
  return queue;
}
