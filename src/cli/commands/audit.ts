import { Option, type Command } from 'commander';
import { withSourceOptions } from '../source-options.js';
import type { AuditOptions } from './run-audit.js';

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
      const { runAudit } = await import('./run-audit.js');
      process.exitCode = await runAudit(options);
    });
}
