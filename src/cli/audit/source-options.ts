import { Option, type Command } from 'commander';
import { collect } from '../options.js';

export interface SourceOptions {
  readonly kubeconfig?: string;
  readonly inventory?: readonly string[];
  readonly policies?: readonly string[];
}

/** The flags with which `audit` and `usage` are told what to read. */
export const withSourceOptions = (command: Command): Command =>
  command
    .addOption(
      new Option('--kubeconfig <file>', 'read this cluster; nothing is written').conflicts('inventory'),
    )
    .option(
      '--inventory <path>',
      'read these files or directories, or - for standard input (repeats)',
      collect,
    )
    .option('--policies <path>', 'use these policies instead of the installed ones (repeats)', collect);
