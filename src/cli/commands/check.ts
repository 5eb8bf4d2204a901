import { Option, type Command } from 'commander';
import { tuneGarbageCollector } from '../../server/garbage-collector.js';
import { EXIT } from '../exit-status.js';
import { clusterOptions, collect, parseMoment, serverDefaultsOption } from '../options.js';

interface Flags {
  readonly policies?: string[];
  readonly inventory?: string[];
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly as?: string;
  readonly asGroup?: string[];
  readonly explain?: boolean;
  readonly now?: number;
  readonly serverDefaults: boolean;
  readonly output: 'text' | 'json' | 'sarif';
}

async function check(
  files: string[],
  { as: username, asGroup: groups, output, ...flags }: Flags,
): Promise<void> {
  tuneGarbageCollector();
  const { checkManifests } = await import('../../offline/check.js');
  const { printCheck } = await import('../../report/check-output.js');
  const userInfo =
    (username ?? groups) === undefined ? undefined : { username: username ?? '', groups: groups ?? [] };
  const results = await checkManifests(files, { ...flags, userInfo, warn: console.error });
  // Set first: a reader that leaves early ends the process.
  process.exitCode = results.every(({ allowed }) => allowed) ? EXIT.fine : EXIT.denied;
  await printCheck(results, output);
}

export function addCheckCommand(program: Command): void {
  const [kubeconfig, context] = clusterOptions(
    'also take policies and inventory from this cluster, read-only',
  );
  program
    .command('check')
    .description('judge manifests or AdmissionReviews as the webhook would: mutate, then validate')
    .argument('<file...>', 'files or directories; - is standard input')
    .option('-p, --policies <path>', 'policies and exceptions (repeatable)', collect)
    .option('-i, --inventory <path>', 'the objects that exist (repeatable)', collect)
    .addOption(kubeconfig)
    .addOption(context)
    .option('-n, --namespace <name>', 'for namespaced objects that name none (default: "default")')
    .option('--as <username>', 'the requester')
    .option('--as-group <group>', "a group of the requester's (repeatable)", collect)
    .addOption(serverDefaultsOption())
    .option('--now <time>', 'when the requests are made (default: the present)', parseMoment)
    .option('--explain', 'show for every rule why it matched or not, and what it saw')
    .addOption(
      new Option('-o, --output <format>', 'how to print').choices(['text', 'json', 'sarif']).default('text'),
    )
    .action(check);
}
