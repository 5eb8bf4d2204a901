import { InvalidArgumentError, type Command } from 'commander';
import type { SourceOptions } from '../../audit/audit-source.js';
import type { OutputFormat } from '../../report/shared-formats.js';
import type { ThresholdOptions } from '../../report/threshold.js';
import { tuneGarbageCollector } from '../../server/garbage-collector.js';
import { setExitStatus, setIncomplete } from '../exit-status.js';
import { outputOption, withSourceOptions, withThresholdOptions } from '../shared-options.js';

interface Flags extends Omit<SourceOptions, 'warn'>, ThresholdOptions {
  readonly output: OutputFormat;
  readonly top?: number;
}

async function usage({ output: format, top, ...flags }: Flags): Promise<void> {
  tuneGarbageCollector();
  const [{ withSource }, { printUsage }, { Threshold }] = await Promise.all([
    import('../../audit/audit-source.js'),
    import('../../report/usage-output.js'),
    import('../../report/threshold.js'),
  ]);
  const threshold = new Threshold(flags);
  // Without a threshold it only shows, and `usage | head` is no failure.
  if (flags.failOn ?? flags.strict) setIncomplete();
  const isComplete = await withSource({ ...flags, warn: threshold.warn }, (source) =>
    printUsage(source, { format, top, threshold }),
  );
  setExitStatus(isComplete, threshold.hasFailed);
}

function parseCount(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Write a whole number, or 0 for all.');
  return Number(text);
}

export function addUsageCommand(program: Command): void {
  withThresholdOptions(withSourceOptions(program.command('usage')))
    .description("show each limit's groups against their maximum, fullest first")
    .option(
      '--top <count>',
      'groups to show for each limit, 0 for all (default: 20, and all in json)',
      parseCount,
    )
    .addOption(outputOption())
    .action(usage);
}
