import { InvalidArgumentError, Option, type Command } from 'commander';
import { withSourceOptions } from '../source-options.js';
import type { UsageOptions } from './run-usage.js';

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
    .action(async (options: UsageOptions) => {
      const { runUsage } = await import('./run-usage.js');
      process.exitCode = await runUsage(options);
    });
}
