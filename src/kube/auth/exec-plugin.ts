import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { parse } from 'yaml';
import { messageOf } from '../../util/errors.js';
import { textAt, type Value } from '../../util/json.js';
import {
  bearer,
  isCurrent,
  type Identity,
  type IdentitySource,
  type Login,
  type LoginAttempt,
} from './login.js';
import { locate, type Cluster, type Exec } from './schema.js';

const DEFAULT_API_VERSION = 'client.authentication.k8s.io/v1beta1';
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';
const STATUS_FIELDS = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp'];

/** Runs the user's credential plugin, if there is one, and again when its answer expires or is refused. */
export function execPlugin(login: Login): IdentitySource | undefined {
  const { exec } = login.user;
  if (!exec) return undefined;
  let last: Identity | undefined;
  return async (attempt) => {
    if (last && isCurrent(last) && !attempt.refused) return last;
    try {
      return (last = identityIn(await run(exec, login, attempt)));
    } catch (error) {
      throw new Error(`the plugin ${exec.command} ${messageOf(error)}`);
    }
  };
}

function isInteractive({ interactiveMode }: Exec): boolean {
  if (interactiveMode === 'Always' && !isatty(0))
    throw new Error('has interactiveMode Always, and standard input is not a terminal');
  return interactiveMode !== 'Never' && isatty(0);
}

const clusterInfo = (cluster: Cluster, ca: string | undefined) => ({
  server: cluster.server,
  'tls-server-name': cluster['tls-server-name'],
  'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] ? true : undefined,
  'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
  'proxy-url': cluster['proxy-url'],
  'disable-compression': cluster['disable-compression'] ? true : undefined,
  config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
});

/** Gives what the plugin prints. Its standard error is ours, so that its prompts are seen as it makes them. */
async function run(
  exec: Exec,
  { entry, cluster, environment }: Login,
  { ca, signal }: LoginAttempt,
): Promise<string> {
  const interactive = isInteractive(exec);
  const request = {
    kind: 'ExecCredential',
    apiVersion: exec.apiVersion ?? DEFAULT_API_VERSION,
    spec: { cluster: exec.provideClusterInfo ? clusterInfo(cluster, ca) : undefined, interactive },
  };
  const env = {
    ...environment,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value = '' }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify(request),
  };
  // A bare name is looked up in PATH.
  const command = basename(exec.command) === exec.command ? exec.command : locate(entry, exec.command);
  const args = (exec.args ?? []).map((argument) => argument ?? '');
  const child = spawn(command, args, {
    env,
    signal,
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error: unknown) => {
    child.stdout.destroy();
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT')
      throw new Error(`can't be run: ${messageOf(error)}`);
    throw new Error(`is not installed${exec.installHint ? `\n\n${exec.installHint}` : ''}`);
  });
  if (child.exitCode !== 0)
    throw new Error(`failed with ${child.signalCode ?? `exit status ${child.exitCode}`}`);
  return output;
}

function identityIn(output: string): Identity {
  let answer: Value;
  try {
    // kubectl takes YAML as well as JSON.
    answer = parse(output, { logLevel: 'error' }) as Value;
  } catch {
    // The parser's own message quotes the text, which may hold a token.
    throw new Error('printed something other than an ExecCredential');
  }
  const [token, cert, key, expiry] = STATUS_FIELDS.map((field) => textAt(answer, 'status', field));
  if (Boolean(cert) !== Boolean(key))
    throw new Error('gave only one of clientCertificateData and clientKeyData');
  if (!token && !cert) throw new Error('printed no ExecCredential with a token or a client certificate');
  const expiresAt = expiry ? Date.parse(expiry) : undefined;
  if (Number.isNaN(expiresAt)) throw new Error('gave an expirationTimestamp that is not a time');
  return { ...(token && bearer(token)), ...(cert && { cert, key }), expiresAt };
}
