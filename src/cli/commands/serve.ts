import { InvalidArgumentError, Option, type Command } from 'commander';
import { DEFAULT_NAMESPACE } from '../../k8s/exempt-namespaces.js';
import type { ServeFlags } from '../../server/settings.js';
import {
  clusterOptions,
  collect,
  collectNames,
  EXEMPT_NAMESPACES_HELP,
  parseDuration,
  parsePort,
} from '../options.js';

function parseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'https:' || url.search || url.hash || url.username)
    throw new InvalidArgumentError('Write an https URL with no query, such as https://127.0.0.1:8443.');
  return url.href;
}

const durationWithin =
  (least: string, most: string) =>
  (text: string): number => {
    const duration = parseDuration(text);
    if (duration < parseDuration(least) || duration > parseDuration(most))
      throw new InvalidArgumentError(`Write a duration from ${least} to ${most}.`);
    return duration;
  };

export function addServeCommand(program: Command): void {
  const options = [
    new Option('--policies <path>', 'policy files or directories, reloaded on change; repeats').argParser(
      collect,
    ),
    new Option('--inventory <path>', 'file mode: the objects that exist; repeats').argParser(collect),
    ...clusterOptions('run in cluster mode against this cluster'),
    new Option('--host <address>', 'address of every listener (default: 127.0.0.1; all addresses in a pod)'),
    new Option('--port <port>', 'HTTPS port for /validate and /mutate').argParser(parsePort).default(8443),
    new Option('--metrics-port <port>', 'HTTP port for /metrics, /healthz, /readyz and /configz')
      .argParser(parsePort)
      .default(9090),
    new Option(
      '--cert-dir <directory>',
      'tls.crt, tls.key and ca.crt, made if absent (default: certs in file mode, else a Secret)',
    ),
    new Option('--certificate-validity <duration>', 'life of the certificates that Tallygate issues')
      .argParser(durationWithin('20s', '87600h'))
      .default(parseDuration('8760h'), '8760h'),
    new Option('--client-ca <file>', 'refuse callers that lack a client certificate from this CA'),
    new Option('--namespace <name>', 'where its Secret, ledger and Leases live').default(DEFAULT_NAMESPACE),
    new Option('--service-name <name>', 'the Service to register').default('tallygate'),
    new Option('--service-port <port>', "that Service's port").argParser(parsePort).default(443),
    new Option('--url <url>', 'base URL to register instead of the Service').argParser(parseUrl),
    new Option(
      '--exempt-namespaces <names>',
      `never sent to the webhook, like its own; ${EXEMPT_NAMESPACES_HELP}`,
    ).argParser(collectNames),
    new Option('--webhook-timeout <duration>', 'how long the API server waits for an answer')
      .argParser(durationWithin('1s', '30s'))
      .default(5000, '5s'),
    new Option('--role <role>', 'what this replica does').choices(['webhook', 'audit', 'all']).default('all'),
    new Option('--audit-interval <duration>', 'time between background audits; 0 turns them off')
      .argParser(parseDuration)
      .default(300_000, '5m'),
    new Option(
      '--deletion-grace-period <duration>',
      'how long a generated object stays once no rule wants it',
    )
      .argParser(parseDuration)
      .default(60_000, '1m'),
    new Option(
      '--gate-usage <state>',
      'whether each namespace gets a GateUsage that shows how full its limits are',
    )
      .choices(['on', 'off'])
      .default('on'),
    new Option('--events <state>', "whether workloads get Events for their pods' warnings and denials")
      .choices(['on', 'off'])
      .default('on'),
    new Option('--replica-name <name>', 'its name in status (default: its pod, else host and process id)'),
    new Option(
      '--shutdown-delay <duration>',
      'after SIGTERM, how long it is unready but still answers (default: 5s in a pod, 1s with --kubeconfig, else 0)',
    ).argParser(parseDuration),
    new Option('--log-level <level>', 'the least severe lines to log')
      .choices(['debug', 'info', 'warn', 'error'])
      .default('info'),
  ];
  const command = program
    .command('serve')
    .description('run the webhook: in cluster mode with --kubeconfig or inside a pod, otherwise in file mode')
    .action(async (flags: ServeFlags) => {
      const { serve } = await import('../../server/serve.js');
      await serve(flags);
    });
  for (const option of options) {
    const variable = `TALLYGATE_${option.name().toUpperCase().replaceAll('-', '_')}`;
    // For a Service named tallygate, the kubelet sets TALLYGATE_PORT=tcp://… in every pod of the namespace.
    command.addOption(process.env[variable]?.startsWith('tcp://') ? option : option.env(variable));
  }
}
