import { InvalidArgumentError, Option } from 'commander';
import { DEFAULT_EXEMPT_NAMESPACES } from '../k8s/exempt-namespaces.js';
import { millisecondsOf, parseTime } from '../k8s/time.js';

/** For a flag that repeats. */
export const collect = (value: string, previous: readonly string[] = []): string[] => [...previous, value];

/** `--kubeconfig`, with what the command does with the cluster, and `--context`. */
export const clusterOptions = (purpose: string): [kubeconfig: Option, context: Option] => [
  new Option('--kubeconfig <files>', `${purpose}; a file, or a list as in KUBECONFIG`),
  new Option('--context <name>', "the kubeconfig's context to use (default: its current one)"),
];

export const serverDefaultsOption = (): Option =>
  new Option(
    '--no-server-defaults',
    'take objects as they are written, without what Kubernetes would fill in',
  );

export const EXEMPT_NAMESPACES_HELP = `names or globs, comma-separated (default: ${DEFAULT_EXEMPT_NAMESPACES.join(',')})`;

/** `90s`, `1h30m` or `0`, in milliseconds. */
export function parseDuration(text: string): number {
  const duration = millisecondsOf(text);
  if (duration === undefined) throw new InvalidArgumentError('Write a duration such as 30s or 5m.');
  return duration;
}

export function parseMoment(text: string): number {
  const time = parseTime(text);
  if (time === undefined) throw new InvalidArgumentError('Write a time such as 2027-01-31T12:00:00Z.');
  return time;
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError('Write a port from 0 to 65535.');
  return Number(text);
}

/** For a flag that repeats, and takes names with commas between them. */
export const collectNames = (text: string, previous: readonly string[] = []): string[] => [
  ...previous,
  ...text
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean),
];
