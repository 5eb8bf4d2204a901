import { InvalidArgumentError, Option, type Command } from 'commander';
import type { SourceOptions } from '../../audit/audit-source.js';
import { tuneGarbageCollector } from '../../server/garbage-collector.js';
import { EXIT } from '../exit-status.js';
import { withSourceOptions } from '../source-options.js';

interface Flags extends SourceOptions {
  readonly output: 'text' | 'json';
  readonly top?: number;
}

async function usage({ output, top, ...flags }: Flags): Promise<void> {
  tuneGarbageCollector();
  const [{ withSource }, { printUsage }] = await Promise.all([
    import('../../audit/audit-source.js'),
    import('../../report/usage-output.js'),
  ]);
  const limits = await withSource(flags, (source) => printUsage(source, output, top));
  if (limits.some(({ incomplete }) => incomplete)) process.exitCode = EXIT.badInput;
}

function parseCount(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Write a whole number, or 0 for all.');
  return Number(text);
}

export function addUsageCommand(program: Command): void {
  withSourceOptions(program.command('usage'))
    .description("show each limit's groups against their maximum, fullest first")
    .option(
      '--top <count>',
      'groups to show for each limit, 0 for all (default: 20, and all in json)',
      parseCount,
    )
    .addOption(new Option('-o, --output <format>', 'what to print').choices(['text', 'json']).default('text'))
    .action(usage);
}
