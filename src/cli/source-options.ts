import type { Command } from 'commander';
import type { NamedCluster } from '../kube/named-cluster.js';
import { clusterOptions, collect } from './options.js';

export interface SourceOptions extends Partial<NamedCluster> {
  readonly inventory?: readonly string[];
  readonly policies?: readonly string[];
}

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
    .option('--policies <path>', 'use these policies instead of the installed ones (repeats)', collect);
}
