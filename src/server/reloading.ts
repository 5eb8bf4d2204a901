import {
  compileDocuments,
  describeProblem,
  readPolicyDocuments,
  refuseErrors,
} from '../files/policy-files.js';
import { watchFiles } from '../files/watch-files.js';
import type { KindCatalog } from '../k8s/kinds.js';
import { systemClock } from '../util/clock.js';
import { InputError } from '../util/errors.js';
import type { Logger } from '../util/logger.js';
import { WorkQueue } from '../util/work-queue.js';

/** Reads and compiles policy files. Errors are thrown as one InputError, and warnings are logged. */
export async function loadPolicyFiles(paths: readonly string[], catalog: KindCatalog, logger: Logger) {
  const documents = await readPolicyDocuments(paths);
  const { set, problems } = compileDocuments(documents, catalog);
  refuseErrors(problems);
  for (const problem of problems)
    logger.warn({ problem: describeProblem(problem) }, 'a policy file has a warning');
  return { documents, set };
}

/** Loads files at the start, where bad input is fatal, and whenever they change, where it leaves the last good version. */
export class Reloading {
  /** Why the files as they are now are not the ones in force. */
  error?: string;
  private readonly queue: WorkQueue;
  private firstLoad?: Promise<void>;
  private unwatch?: () => void;

  constructor(
    private readonly paths: readonly string[],
    private readonly load: () => Promise<void>,
    private readonly logger: Logger,
  ) {
    this.queue = new WorkQueue('reload its files', () => this.reload(), { clock: systemClock, logger });
  }

  start(): Promise<void> {
    if (this.paths.length > 0) this.unwatch = watchFiles(this.paths, this.queue.trigger);
    return (this.firstLoad = this.load());
  }

  stop(): void {
    this.unwatch?.();
    this.queue.stop();
  }

  private async reload(): Promise<void> {
    await this.firstLoad;
    try {
      await this.load();
      this.error = undefined;
      this.logger.info({}, 'files reloaded');
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.error = error.message;
      this.logger.error({ error: error.message }, 'files not reloaded; the last good version stays in force');
    }
  }
}
