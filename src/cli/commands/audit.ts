import { Option, type Command } from 'commander';
import type { SourceOptions } from '../../audit/audit-source.js';
import type { AuditFormat } from '../../report/audit-output.js';
import { tuneGarbageCollector } from '../../server/garbage-collector.js';
import { EXIT } from '../exit-status.js';
import { withSourceOptions } from '../source-options.js';

interface Flags extends SourceOptions {
  readonly output: AuditFormat;
}

async function audit({ output, ...flags }: Flags): Promise<void> {
  tuneGarbageCollector();
  const [{ withSource }, { printAudit }] = await Promise.all([
    import('../../audit/audit-source.js'),
    import('../../report/audit-output.js'),
  ]);
  const { summary, coverage } = await withSource(flags, (source) => printAudit(source, output));
  if (coverage.gaps.length > 0) process.exitCode = EXIT.badInput;
  else if (summary.violations + summary.errors > 0) process.exitCode = EXIT.denied;
}

export function addAuditCommand(program: Command): void {
  withSourceOptions(program.command('audit'))
    .description('judge the objects that exist, in a cluster or in files')
    .addOption(
      new Option('-o, --output <format>', 'what to print')
        .choices(['text', 'json', 'sarif', 'csv', 'html'])
        .default('text'),
    )
    .addHelpText('after', '\nExit status: 0 clean, 1 violations or rule errors, 2 incomplete or bad input.')
    .action(audit);
}
