import { InvalidArgumentError, Option, type Command } from 'commander';
import type { ThresholdOptions } from '../report/threshold.js';
import { clusterOptions, collect, parseMoment, serverDefaultsOption } from './options.js';

// The flags that `check`, `audit`, `usage` and `lint` have in common.

const FORMATS = ['text', 'json', 'sarif', 'junit', 'csv'];

/** `-o`, with the formats that all of them have and any of the command's own. */
export const outputOption = (...ownFormats: string[]): Option =>
  new Option('-o, --output <format>', 'how to print').choices([...FORMATS, ...ownFormats]).default('text');

function parseNamespace(text: string): string {
  if (!/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(text))
    throw new InvalidArgumentError("Write one namespace's name: lower-case letters, digits and -.");
  return text;
}

interface InputHelp {
  readonly policies: string;
  readonly inventory: string;
  readonly kubeconfig: string;
}

function withInputOptions(command: Command, help: InputHelp, conflicting: string[] = []): Command {
  command
    .option('-p, --policies <path>', `${help.policies} (repeats)`, collect)
    .option('-i, --inventory <path>', `${help.inventory}: files, directories or - (repeats)`, collect);
  for (const option of clusterOptions(help.kubeconfig)) command.addOption(option.conflicts(conflicting));
  return command
    .addOption(serverDefaultsOption())
    .option('--now <time>', 'the time, to rules and exceptions (default: the present)', parseMoment);
}

/** For `check`, which judges its arguments against these. */
export const withPolicyOptions = (command: Command): Command =>
  withInputOptions(command, {
    policies: 'policies and exceptions',
    inventory: 'the objects that exist',
    kubeconfig: 'also take policies and inventory from this cluster, read-only',
  }).option('-n, --namespace <name>', 'for namespaced objects that name none (default: "default")');

/** For `audit` and `usage`, which read a cluster or files. */
export const withSourceOptions = (command: Command): Command =>
  withInputOptions(
    command,
    {
      policies: 'use these policies instead of the installed ones',
      inventory: 'read these instead of a cluster',
      kubeconfig: 'read this cluster, and write nothing to it',
    },
    ['inventory'],
  ).option(
    '-n, --namespace <name>',
    'report on this namespace alone; objects in files that name none are in it',
    parseNamespace,
  );

export const withThresholdOptions = (command: Command, failOn?: ThresholdOptions['failOn']): Command =>
  command
    .addOption(
      new Option('--fail-on <action>', 'exit with 1 for a violation of this action or a stricter one')
        .choices(['deny', 'warn', 'audit'])
        .default(failOn),
    )
    .option('--strict', 'fail on warnings too: those of rules, and those about the input');

export const baselineOption = (): Option =>
  new Option('--baseline <file>', 'an earlier -o json output; fail only on what is not in it');
