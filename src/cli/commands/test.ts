import { Option, type Command } from 'commander';
import { EXIT } from '../exit-status.js';

interface Flags {
  readonly strict?: boolean;
  readonly verbose?: boolean;
  readonly output: 'text' | 'json' | 'junit';
}

async function test(paths: string[], { strict, verbose = false, output }: Flags): Promise<void> {
  const { runSuites } = await import('../../offline/run-suites.js');
  const { printTestReport } = await import('../../report/test-output.js');
  const { gatorSuites } = await import('../../convert/import/gatekeeper/suites/gator-suites.js');
  const report = await runSuites(paths, gatorSuites());
  if (!report.passed || (strict && report.unfired.length > 0)) process.exitCode = EXIT.denied;
  printTestReport(report, output, verbose, strict);
}

export function addTestCommand(program: Command): void {
  program
    .command('test')
    .description("run test suites (GateTest, or gator's Suite)")
    .argument('<path...>', 'files or directories; dir/... also enters those that have a .tallygateignore')
    .option('--strict', 'fail if there is a rule that no case made fire')
    .option('-v, --verbose', 'list the cases that pass too')
    .addOption(
      new Option('-o, --output <format>', 'how to print').choices(['text', 'json', 'junit']).default('text'),
    )
    .action(test);
}
