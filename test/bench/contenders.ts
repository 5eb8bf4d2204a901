// The servers that are compared. Each is a process of its own, with the same certificate, called by the same client.
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { findObject, parseObjects, projectPath } from '../support/chart.js';
import { eventually } from '../support/eventually.js';
import { writeKubeconfig } from '../support/plane/credentials.js';
import { startDaemon } from '../support/plane/daemon.js';
import { reservePort } from '../support/plane/ports.js';
import { tool } from '../support/plane/tools.js';
import { spawnReplica } from '../support/replica.js';
import { podMaximums, podReview, ROOMY_NAMESPACE, writeJsonLines } from './project.js';
import type { StandIn } from './stand-in/stand-in.js';
import type { Workspace } from './workspace.js';

/** Tallygate runs with the V8 flags that the chart gives it. */
const installed = parseObjects(readFileSync(projectPath('manifests/install.yaml'), 'utf8'));
const [{ env: podEnv }] = findObject(installed, 'Deployment', 'tallygate').spec.template.spec.containers;
export const CHART_ENV = { NODE_OPTIONS: podEnv.find(({ name }) => name === 'NODE_OPTIONS').value };

export interface Contender {
  pid: number;
  /** Posts a serialized review over a kept connection, and resolves with the answer's text. */
  post(review: Buffer): Promise<string>;
}

export const serialized = (review: object) => Buffer.from(JSON.stringify(review));

/** The names of the limits that an answer cites, sorted; none if it admits. */
export function brokenLimits(answer: string): string[] {
  const { allowed, status } = JSON.parse(answer).response;
  if (!allowed && status.code !== 403) throw new Error(`No decision: ${answer}`);
  return allowed ? [] : [...status.message.matchAll(/^[\w-]+\/([\w-]+):/gm)].map(([, rule]) => rule).sort();
}

function caller(workspace: Workspace, pid: number, port: number, path: string): Contender {
  const agent = new Agent({ keepAlive: true, ca: workspace.ca });
  workspace.own({ stop: () => agent.destroy() });
  const post = (review: Buffer) =>
    new Promise<string>((resolve, reject) => {
      const headers = { 'content-type': 'application/json', 'content-length': review.length };
      request({ host: '127.0.0.1', port, path, method: 'POST', headers, agent }, (response) => {
        let text = '';
        response.on('data', (chunk) => (text += chunk)).on('error', reject);
        response.on('end', () => (response.statusCode === 200 ? resolve(text) : reject(new Error(text))));
      })
        .on('error', reject)
        .end(review);
    });
  return { pid, post };
}

async function startServer(workspace: Workspace, program: string, argsFor: (port: number) => string[]) {
  const { port, release } = await reservePort();
  workspace.own({ stop: release });
  const daemon = workspace.own(startDaemon(program, argsFor(port), workspace.file('server.log')));
  const contender = caller(workspace, daemon.pid as number, port, '/');
  const review = serialized(podReview(ROOMY_NAMESPACE));
  await eventually(() => (daemon.assertRunning(), contender.post(review)), { what: program });
  return { ...contender, port };
}

export const startBareServer = (workspace: Workspace) =>
  startServer(workspace, process.execPath, (port) => [
    projectPath('test/bench/bare-server.js'),
    workspace.certDir,
    String(port),
  ]);

export async function startOpa(workspace: Workspace, limits: object, namespaces, pods: Iterable<object>) {
  const byName = (objects) => Object.fromEntries(objects.map((object) => [object.metadata.name, object]));
  const all = [...pods];
  const podsIn = (name: string) => byName(all.filter(({ metadata }) => metadata.namespace === name));
  const kubernetes = {
    namespaces: byName(namespaces),
    pods: Object.fromEntries(namespaces.map(({ metadata: { name } }) => [name, podsIn(name)])),
  };
  const data = writeJsonLines(workspace.file('data.json'), [{ limits, kubernetes }]);
  return startServer(workspace, await tool('opa'), (port) => [
    ...['run', '--server', `--addr=127.0.0.1:${port}`, '--skip-version-check', '--log-level=error'],
    '--optimize-store-for-read-speed',
    `--tls-cert-file=${join(workspace.certDir, 'tls.crt')}`,
    `--tls-private-key-file=${join(workspace.certDir, 'tls.key')}`,
    ...[projectPath('test/bench/pod-maximums.rego'), data],
  ]);
}

async function startServe(workspace: Workspace, policies: object[], args: string[]) {
  const common = [
    ...['serve', '--port=0', '--metrics-port=0', '--shutdown-delay=0', `--cert-dir=${workspace.certDir}`],
    `--policies=${writeJsonLines(workspace.file('policies.jsonl'), policies)}`,
  ];
  const replica = workspace.own(await spawnReplica('tallygate', [...common, ...args], { env: CHART_ENV }));
  await replica.waitUntil('readiness', replica.isReady);
  return { ...caller(workspace, replica.pid, replica.port, '/validate?timeout=5s'), replica };
}

export const startFileMode = (workspace: Workspace, inventory: string, policies = [podMaximums()]) =>
  startServe(workspace, policies, [`--inventory=${inventory}`]);

export function startClusterMode(workspace: Workspace, { url }: StandIn, policies = [podMaximums()]) {
  const kubeconfig = writeKubeconfig(workspace.file('kubeconfig'), url, workspace.ca, { token: 'unchecked' });
  const args = [`--kubeconfig=${kubeconfig}`, '--role=webhook', '--url=https://127.0.0.1'];
  return startServe(workspace, policies, args);
}
