import { destination, type DestinationStream } from 'pino';

/** If whatever reads the log stalls, lines past this are dropped rather than requests held up. */
const MAX_BUFFERED_BYTES = 8 * 1024 * 1024;
/** A write for each line would cost a denial as much as deciding it. */
const BATCH = { bytes: 12 * 1024, ms: 10 };

/** Writes lines to a file descriptor in batches. */
export function batchedOutput(dest = 1): DestinationStream {
  const output = destination({ dest, sync: false, minLength: BATCH.bytes, maxLength: MAX_BUFFERED_BYTES });
  let unwritten = 0;
  output.on('write', (bytes: number) => (unwritten -= bytes));
  output.on('drop', (line: string) => (unwritten -= Buffer.byteLength(line)));
  let flushing: NodeJS.Timeout | undefined;
  // The library ignores a flush while it is writing, so this one is repeated until nothing is left.
  const flush = (): void => {
    flushing = unwritten > 0 ? setTimeout(flush, BATCH.ms).unref() : undefined;
    if (unwritten > 0) output.flush();
  };
  return {
    write(line) {
      unwritten += Buffer.byteLength(line);
      output.write(line);
      flushing ??= setTimeout(flush, BATCH.ms);
    },
  };
}
