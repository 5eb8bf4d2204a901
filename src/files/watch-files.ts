import { systemClock, type Clock } from '../util/clock.js';
import { findFiles } from './find-files.js';

export interface WatchOptions {
  readonly intervalMs?: number;
  readonly clock?: Clock;
}

const INTERVAL_MS = 250;
// A file that never stops changing must not keep the others from being reloaded.
const MOST_UNSETTLED_POLLS = 8;

function fingerprintOf(paths: readonly string[]): string {
  return Array.from(findFiles(paths), ({ path, stats, error }) =>
    [path, error?.message, stats?.ino, stats?.size, stats?.mtimeNs, stats?.ctimeNs].join('\0'),
  ).join('\n');
}

/**
 * Calls back when the files that `readDocuments` would read have changed and then kept still for one interval, so
 * that a save in progress is not read. Start it before the first read, and no change is missed. Returns its stop.
 *
 * It polls, because fs.watch loses a file that an editor or a ConfigMap replaces, and some mounts never notify.
 */
export function watchFiles(
  paths: readonly string[],
  onChange: () => void,
  { intervalMs = INTERVAL_MS, clock = systemClock }: WatchOptions = {},
): () => void {
  let previous = fingerprintOf(paths);
  let unsettledPolls = 0;

  const poll = (): void => {
    cancel = clock.after(intervalMs, poll);
    const current = fingerprintOf(paths);
    const changing = current !== previous;
    previous = current;
    if (changing) unsettledPolls++;
    if (changing ? unsettledPolls < MOST_UNSETTLED_POLLS : unsettledPolls === 0) return;
    unsettledPolls = 0;
    onChange();
  };
  let cancel = clock.after(intervalMs, poll);
  return () => cancel();
}
