import type { Command } from 'commander';
import { clusterOptions, collect, serverDefaultsOption } from './options.js';

/** The flags with which `audit` and `usage` are told what to read. */
export function withSourceOptions(command: Command): Command {
  for (const option of clusterOptions('read this cluster, and write nothing to it'))
    command.addOption(option.conflicts('inventory'));
  return command
    .option(
      '--inventory <path>',
      'read these files or directories, or - for standard input (repeats)',
      collect,
    )
    .option('--policies <path>', 'use these policies instead of the installed ones (repeats)', collect)
    .addOption(serverDefaultsOption());
}
