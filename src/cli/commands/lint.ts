import type { Command } from 'commander';
import type { LintOptions } from '../../offline/lint-policies.js';
import type { OutputFormat } from '../../report/shared-formats.js';
import { EXIT } from '../exit-status.js';
import { clusterOptions, collectNames } from '../options.js';
import { outputOption } from '../shared-options.js';

interface Flags extends LintOptions {
  readonly strict?: boolean;
  readonly output: OutputFormat;
}

async function lint(paths: string[], { strict, output, ...options }: Flags): Promise<void> {
  const [{ lintFiles }, { printLint }] = await Promise.all([
    import('../../offline/lint.js'),
    import('../../report/lint-output.js'),
  ]);
  const report = await lintFiles(paths, options);
  const { errors, warnings } = report.summary;
  if (errors > 0) process.exitCode = EXIT.badInput;
  else if (strict && warnings > 0) process.exitCode = EXIT.denied;
  await printLint(report, output, strict);
}

export function addLintCommand(program: Command): void {
  const [kubeconfig, context] = clusterOptions(
    'also check kinds, namespaces, labels and node conditions against this cluster',
  );
  program
    .command('lint')
    .description('compile policies, exceptions and test suites, and say what is wrong and where')
    .argument('<path...>', 'files or directories; - is standard input')
    .addOption(kubeconfig)
    .addOption(context)
    .option(
      '--exempt-namespaces <names>',
      "names or globs, comma-separated (default: the cluster's, or a default installation's)",
      collectNames,
    )
    .option('--strict', 'fail on warnings too')
    .addOption(outputOption())
    .action(lint);
}
