import { Option, type Command } from 'commander';
import { EXIT } from '../exit-status.js';

interface Flags {
  readonly strict?: boolean;
  readonly output: 'text' | 'json';
}

async function lint(paths: string[], { strict, output }: Flags): Promise<void> {
  const [{ lintFiles }, { printLint }] = await Promise.all([
    import('../../offline/lint.js'),
    import('../../report/lint-output.js'),
  ]);
  const report = await lintFiles(paths);
  const { errors, warnings } = report.summary;
  if (errors > 0) process.exitCode = EXIT.badInput;
  else if (strict && warnings > 0) process.exitCode = EXIT.denied;
  printLint(report, output);
}

export function addLintCommand(program: Command): void {
  program
    .command('lint')
    .description('compile policies, exceptions and test suites, and say what is wrong and where')
    .argument('<path...>', 'files or directories; - is standard input')
    .option('--strict', 'fail on warnings too')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['text', 'json']).default('text'))
    .action(lint);
}
