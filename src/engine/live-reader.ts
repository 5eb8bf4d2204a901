import type { LiveQuery } from '../inventory/cluster-view.js';
import type { KubeObject } from '../k8s/kube-object.js';
import type { Clock } from '../util/clock.js';
import type { Slots } from '../util/slots.js';

/** Asks the API server, and gives up by itself after `timeoutMs`. A name that doesn't exist gives an empty list. */
export type LiveReader = (query: LiveQuery, timeoutMs: number) => Promise<readonly KubeObject[]>;

/** A request's deadline holds even if the reader fails to give up. */
const withDeadline =
  (reader: LiveReader, clock: Clock): LiveReader =>
  (query, timeoutMs) =>
    new Promise((resolve, reject) => {
      const cancel = clock.after(timeoutMs, () => reject(new Error('the API server did not answer in time')));
      reader(query, timeoutMs).finally(cancel).then(resolve, reject);
    });

/** Waits for one of the tenant's slots before each read. */
export const withinShare =
  (reader: LiveReader, slots: Slots, tenant: string, clock: Clock): LiveReader =>
  async (query, timeoutMs) => {
    const deadline = clock.monotonic() + timeoutMs;
    const leave = await slots.take(tenant, 1, timeoutMs);
    if (!leave) throw new Error('too many requests from this namespace or user are waiting for reads');
    try {
      return await withDeadline(reader, clock)(query, Math.max(1, deadline - clock.monotonic()));
    } finally {
      leave();
    }
  };
