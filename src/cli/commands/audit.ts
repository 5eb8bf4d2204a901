import { Option, type Command } from 'commander';
import type { SourceOptions } from '../../audit/audit-source.js';
import { USUALLY_EXEMPT } from '../../k8s/exempt-namespaces.js';
import type { AuditFormat } from '../../report/audit-output.js';
import type { ThresholdOptions } from '../../report/threshold.js';
import { tuneGarbageCollector } from '../../server/garbage-collector.js';
import { setExitStatus, setIncomplete } from '../exit-status.js';
import { collectNames } from '../options.js';
import { baselineOption, outputOption, withSourceOptions, withThresholdOptions } from '../shared-options.js';

interface Flags extends Omit<SourceOptions, 'warn'>, ThresholdOptions {
  readonly groupBy: 'object' | 'workload';
  readonly exemptNamespaces?: readonly string[];
  readonly output: AuditFormat;
}

async function audit({
  output: format,
  groupBy,
  exemptNamespaces = USUALLY_EXEMPT,
  ...flags
}: Flags): Promise<void> {
  tuneGarbageCollector();
  const [{ withSource }, { printAudit }, { Threshold }] = await Promise.all([
    import('../../audit/audit-source.js'),
    import('../../report/audit-output.js'),
    import('../../report/threshold.js'),
  ]);
  const threshold = new Threshold(flags);
  setIncomplete();
  const byWorkload = groupBy === 'workload' ? { exemptNamespaces } : undefined;
  const { coverage } = await withSource({ ...flags, warn: threshold.warn }, (source) =>
    printAudit(source, { format, threshold, byWorkload }),
  );
  setExitStatus(coverage.gaps.length + coverage.unreadable.length === 0, threshold.hasFailed);
}

export function addAuditCommand(program: Command): void {
  withThresholdOptions(withSourceOptions(program.command('audit')), 'audit')
    .description('judge the objects that exist, in a cluster or in files')
    .addOption(baselineOption())
    .addOption(
      new Option(
        '--group-by <what>',
        'workload: count a violation once for each, and say which would lose their pods',
      )
        .choices(['object', 'workload'])
        .default('object'),
    )
    .option(
      '--exempt-namespaces <names>',
      `where no workload loses its pods: names or globs, comma-separated (default: ${USUALLY_EXEMPT.join(',')})`,
      collectNames,
    )
    .addOption(outputOption('html'))
    .addHelpText('after', '\nExit status: 0 clean, 1 violations or rule errors, 2 incomplete or bad input.')
    .action(audit);
}
