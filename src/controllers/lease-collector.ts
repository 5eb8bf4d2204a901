import type { Membership } from '../replica/membership/membership.js';
import { WorkQueue, type Runtime } from '../util/work-queue.js';
import type { Controller } from './manager.js';

/** Deletes the Leases that killed replicas leave behind. */
export function leaseCollector(
  runtime: Runtime,
  { membership, isElected }: { readonly membership: Membership; readonly isElected: () => boolean },
): Controller {
  const collect = (): Promise<void> | undefined => (isElected() ? membership.removeDead() : undefined);
  return {
    run: (signal) =>
      new WorkQueue('remove the Leases of dead replicas', collect, runtime).runUntil(signal, [
        membership.changed,
      ]),
  };
}
