import { setTimeout as delay } from 'node:timers/promises';
import { times } from '../support/admissions.js';
import { budgetWithLongSelector } from '../support/fixtures/careless.js';
import { deployment, pod } from '../support/fixtures/objects.js';
import type { RawApi, Reply } from '../support/plane/raw-api.js';
import type { Model } from './model.js';

export const CARELESS = 'careless';
/** What the model counts when it has been told that its namespace is too full. */
export const CROWDED_OUT = 'careless tenant refused';

const BUDGETS = 13;
const PAUSE_MS = 500;
// Longer than the time between two readings of memory, so that one of them sees the namespace empty.
const EMPTY_FOR_MS = 4000;

const containers = times(3000, (index) => ({ name: `c${index}`, image: 'registry.example/app:1' }));

/**
 * Stores more budgets than its namespace has room for and deletes them again, and in between dry-runs huge pods. It
 * has no project and stores no pod, so the other tenants' verdicts must be as if it weren't there.
 */
export async function runCarelessTenant(api: RawApi, model: Model, end: number) {
  const tried = (call: Promise<Reply>) => call.catch(() => undefined);
  for (let step = 0; performance.now() < end; step++) {
    const budget = budgetWithLongSelector(CARELESS, `b${step % BUDGETS}`);
    const isFilling = step % (2 * BUDGETS) < BUDGETS;
    await tried(isFilling ? api.create(budget) : api.delete(budget));
    await tried(api.create(pod(CARELESS, 'huge', { spec: { containers } }), { dryRun: true }));
    const reply = await tried(api.create(deployment(CARELESS, 'web'), { dryRun: true }));
    if (reply?.body.message?.includes(`in namespace ${CARELESS} take more memory`)) model.tally(CROWDED_OUT);
    await delay((step + 1) % (2 * BUDGETS) === 0 ? EMPTY_FOR_MS : PAUSE_MS);
  }
}

/** A tidy tenant's workload under the same policy, which must always be decided. */
export async function runNeighbour(api: RawApi, model: Model, namespace: string, end: number) {
  for (; performance.now() < end; await delay(PAUSE_MS)) {
    const reply = await api.create(deployment(namespace, 'web'), { dryRun: true }).catch(() => undefined);
    if (reply?.status !== 201) model.unanswered(`A Deployment in ${namespace}`, reply?.body.message);
  }
}
