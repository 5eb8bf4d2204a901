import type { Election } from '../replica/membership/election.js';
import { WorkQueue, type Runtime } from '../util/work-queue.js';

/** Work that only the elected replica of a role does. */
export interface Controller {
  /** Works until the signal aborts, and resolves when it has let go of everything. It is run once for each term. */
  run(signal: AbortSignal): Promise<void>;
}

/** For a controller that must not trust what it knew in an earlier term, since a peer has written in between. */
export const newEachTerm = (create: () => Controller): Controller => ({
  run: (signal) => create().run(signal),
});

/**
 * Runs a role's controllers, by name, whenever this replica is elected. A controller's run starts only when its last
 * has ended, and again if it fails. Each has a queue of its own, so one that is slow to end holds up no other.
 */
export function manageControllers(
  runtime: Runtime,
  election: Pick<Election, 'term' | 'changed'>,
  controllers: Readonly<Record<string, Controller>>,
): void {
  for (const [name, controller] of Object.entries(controllers)) {
    const queue = new WorkQueue(
      `run the ${name} controller`,
      () => runOnce(controller, election.term),
      runtime,
    );
    election.changed.subscribe(queue.trigger);
    queue.trigger();
  }
}

/** The run has a signal of its own, so that the watches and timers of one that failed don't outlive it. */
async function runOnce(controller: Controller, term: AbortSignal | undefined): Promise<void> {
  if (!term) return;
  const ended = new AbortController();
  const end = (): void => ended.abort();
  term.addEventListener('abort', end);
  try {
    await controller.run(ended.signal);
  } finally {
    term.removeEventListener('abort', end);
    end();
  }
}
