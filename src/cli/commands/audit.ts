import { Option, type Command } from 'commander';
import type { AuditOptions } from '../audit/run-audit.js';
import { withSourceOptions } from '../audit/source-options.js';

export function addAuditCommand(program: Command): void {
  withSourceOptions(program.command('audit'))
    .description('judge the objects that exist, in a cluster or in files')
    .addOption(
      new Option('-o, --output <format>', 'what to print')
        .choices(['text', 'json', 'sarif', 'csv', 'html'])
        .default('text'),
    )
    .addHelpText('after', '\nExit status: 0 clean, 1 violations or rule errors, 2 incomplete or bad input.')
    .action(async (options: AuditOptions) => {
      const { runAudit } = await import('../audit/run-audit.js');
      process.exitCode = await runAudit(options);
    });
}
