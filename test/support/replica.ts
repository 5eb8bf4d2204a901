import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { projectPath } from './chart.js';
import { eventually } from './eventually.js';
import { tieToThisProcess } from './plane/daemon.js';

export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

/** Prometheus' text format. */
export function parseMetrics(text: string): Sample[] {
  return [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name, labels = '', value]) => ({
    name,
    labels: Object.fromEntries(
      [...labels.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, key, quoted]) => [
        key,
        quoted.replace(/\\(.)/g, (_, escaped) => (escaped === 'n' ? '\n' : escaped)),
      ]),
    ),
    value: Number(value.replace('Inf', 'Infinity')),
  }));
}

/** The sum of the samples of a metric that have these labels; 0 if there are none. */
export const sumOf = (samples: Sample[], name: string, labels: Record<string, string> = {}) =>
  samples
    .filter((sample) => sample.name === name)
    .filter((sample) => Object.entries(labels).every(([key, value]) => sample.labels[key] === value))
    .reduce((sum, { value }) => sum + value, 0);

function parseLog(line: string) {
  try {
    return JSON.parse(line);
  } catch {
    return { msg: line };
  }
}

export interface ProcessOptions {
  env?: Record<string, string>;
  /** What comes before the arguments. The default is this checkout's build, on this Node. */
  command?: string[];
}

/** Runs `tallygate` with arguments that make it serve, and resolves once it listens. */
export async function spawnReplica(name: string, args: string[], { env, command }: ProcessOptions = {}) {
  const [program, ...leading] = command ?? [process.execPath, projectPath('dist/cli/main.js')];
  // The developer's own settings must not reach it.
  const inherited = Object.entries(process.env).filter(([key]) => !/^(TALLYGATE|KUBERNETES)_/.test(key));
  const child = spawn(program, [...leading, ...args], {
    env: { ...Object.fromEntries(inherited), ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  tieToThisProcess(child);
  const lines: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => lines.push(line));
  }
  let running = true;
  const exited = new Promise<{ code: number | null; signal: string | null }>((resolve) => {
    child.once('error', (error) => lines.push(error.message));
    child.once('close', (code, signal) => {
      running = false;
      resolve({ code, signal });
    });
  });
  const tail = () => `${name} logged:\n${lines.slice(-30).join('\n')}`;
  const logs = () => lines.map(parseLog);

  /** Fails at once if the process ends, and with its log either way. */
  async function waitUntil(what: string, check: () => unknown) {
    try {
      await eventually(async () => !running || Boolean(await check()), { what, timeoutMs: 120_000 });
      if (!running) throw new Error(`It exited while waiting for ${what}.`);
    } catch (error) {
      child.kill('SIGKILL');
      throw new Error(`${error.message}\n${tail()}`, { cause: error });
    }
  }

  const listening = () => logs().find(({ msg }) => msg === 'listening');
  await waitUntil('its ports', listening);
  const { port, metricsPort }: { port: number; metricsPort: number } = listening();

  async function get(path: string, timeoutMs = 30_000) {
    const signal = AbortSignal.timeout(timeoutMs);
    // As the kubelet does. The server closes a kept connection after 5 s, which a starved test would not notice.
    const headers = { connection: 'close' };
    const response = await fetch(`http://127.0.0.1:${metricsPort}${path}`, { signal, headers });
    return { status: response.status, text: await response.text() };
  }
  const metrics = async () => parseMetrics((await get('/metrics')).text);

  function end(signal: NodeJS.Signals) {
    child.kill(signal);
    // A stopped process would never act on it.
    child.kill('SIGCONT');
    return exited;
  }

  return {
    name,
    pid: child.pid as number,
    port,
    metricsPort,
    exited,
    isRunning: () => running,
    /** Every line so far, parsed. */
    logs,
    /** The last lines, as text for a failure's message. */
    tail,
    waitUntil,
    /** A GET on the metrics port. */
    get,
    /** As under the chart's probe, one call that gets no answer doesn't make it unready. */
    isReady: () =>
      get('/readyz', 10_000)
        .catch(() => get('/readyz', 10_000))
        .then(
          ({ status }) => status === 200,
          () => false,
        ),
    metrics,
    metric: async (metric: string, labels?: Record<string, string>) => sumOf(await metrics(), metric, labels),
    configz: async () => JSON.parse((await get('/configz')).text),
    signal: (signal: NodeJS.Signals) => void child.kill(signal),
    /** SIGTERM; resolves with how it ended. */
    stop: () => end('SIGTERM'),
    kill: () => end('SIGKILL'),
  };
}

export type ReplicaProcess = Awaited<ReturnType<typeof spawnReplica>>;
