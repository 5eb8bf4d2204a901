import type { Command } from 'commander';
import type { CheckOptions } from '../../offline/check.js';
import type { OutputFormat } from '../../report/shared-formats.js';
import type { ThresholdOptions } from '../../report/threshold.js';
import { tuneGarbageCollector } from '../../server/garbage-collector.js';
import { setExitStatus } from '../exit-status.js';
import { collect, collectNames } from '../options.js';
import { baselineOption, outputOption, withPolicyOptions, withThresholdOptions } from '../shared-options.js';

interface Flags extends Omit<CheckOptions, 'userInfo' | 'warn'>, ThresholdOptions {
  readonly as?: string;
  readonly asGroup?: string[];
  readonly output: OutputFormat;
}

async function check(
  files: string[],
  { as: username, asGroup: groups, output, ...flags }: Flags,
): Promise<void> {
  tuneGarbageCollector();
  const [{ checkManifests }, { reviewCheck }, { Threshold }] = await Promise.all([
    import('../../offline/check.js'),
    import('../../report/check-output.js'),
    import('../../report/threshold.js'),
  ]);
  const threshold = new Threshold(flags);
  const userInfo =
    (username ?? groups) === undefined ? undefined : { username: username ?? '', groups: groups ?? [] };
  const report = await checkManifests(files, { ...flags, userInfo, warn: threshold.warn });
  const print = reviewCheck(report, threshold);
  // Set first: a reader that leaves early ends the process.
  setExitStatus(report.unreadable.length === 0, threshold.hasFailed);
  await print(output);
}

export function addCheckCommand(program: Command): void {
  withThresholdOptions(withPolicyOptions(program.command('check')), 'deny')
    .description('judge manifests or AdmissionReviews as the webhook would: mutate, then validate')
    .argument('<file...>', 'files or directories; - is standard input')
    .addOption(baselineOption())
    .option('--as <username>', 'the requester')
    .option('--as-group <group>', "a group of the requester's (repeats)", collect)
    .option('--as-new', 'judge a manifest as a CREATE even if the cluster has its object')
    .option(
      '--exempt-namespaces <names>',
      "names or globs, comma-separated (default: the cluster's, or none)",
      collectNames,
    )
    .option('--explain', 'show for every rule why it matched or not, and what it saw')
    .addOption(outputOption())
    .action(check);
}
