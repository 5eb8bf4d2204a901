import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { clientAuthority, newPrivateKey, writeKubeconfig } from './credentials.js';
import { startDaemon, type Daemon } from './daemon.js';
import { reservePort } from './ports.js';
import { ok, RawApi, type Credentials } from './raw-api.js';
import { controlPlaneTools } from './tools.js';

export interface ControlPlaneOptions {
  scheduler?: boolean;
  controllerManager?: boolean;
  /** Appended, so they override the defaults. */
  apiServerArgs?: string[];
  etcdArgs?: string[];
}

const START_TIMEOUT_MS = 170_000;

/** Starts real etcd and kube-apiserver on loopback, and on request the scheduler and the controller manager. */
export async function startControlPlane(options: ControlPlaneOptions = {}) {
  const ports = await Promise.all([reservePort(), reservePort(), reservePort()]);
  const plane = new ControlPlane(options, await controlPlaneTools(), ports);
  try {
    await plane.start();
  } catch (error) {
    await plane.stop();
    throw error;
  }
  return plane;
}

export class ControlPlane {
  /** Removed by `stop`. Holds each component's log, and has room for a test's own files. */
  directory!: string;
  /** The administrator's kubeconfig, client and token. */
  kubeconfig!: string;
  api!: RawApi;
  readonly token = randomUUID();
  /** `https://127.0.0.1:<port>`, and the PEM that verifies it. Both outlast a restart. */
  readonly server: string;
  ca!: string;

  private readonly etcdUrl: string;
  private readonly daemons = new Map<string, Daemon>();
  private readonly clients: RawApi[] = [];
  private authority!: ReturnType<typeof clientAuthority>;

  constructor(
    private readonly options: ControlPlaneOptions,
    readonly tools: Record<string, string>,
    private readonly ports: { port: number; release: () => void }[],
  ) {
    this.server = `https://127.0.0.1:${ports[0].port}`;
    this.etcdUrl = `http://127.0.0.1:${ports[1].port}`;
  }

  async start() {
    this.directory = mkdtempSync(join(tmpdir(), 'tallygate-plane-'));
    this.startEtcd();
    const key = newPrivateKey();
    this.authority = clientAuthority(key);
    writeFileSync(this.file('service-account.key'), key);
    writeFileSync(this.file('client-ca.crt'), this.authority.ca);
    writeFileSync(this.file('tokens.csv'), `${this.token},admin,admin,system:masters\n`);
    await this.startApiServer();
    this.kubeconfig = this.kubeconfigWith({ token: this.token });
    const common = [`--kubeconfig=${this.kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
    if (this.options.scheduler) this.run('kube-scheduler', common);
    if (this.options.controllerManager) await this.startControllerManager(common);
  }

  async stop() {
    for (const client of this.clients) client.disconnect();
    await Promise.all([...this.daemons.values()].map((daemon) => daemon.stop()));
    for (const { release } of this.ports) release();
    rmSync(this.directory, { recursive: true, force: true });
  }

  pidOf(program: string) {
    return this.daemons.get(program)?.pid;
  }

  /** Runs kubectl, as the administrator by default. A failure is a result, not an error. */
  kubectl(args: string[], { input = '', kubeconfig = this.kubeconfig } = {}) {
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${this.file('kubectl-cache')}`];
    return new Promise<{ code: number; stdout: string; stderr: string }>((resolve, reject) => {
      const child = execFile(
        this.tools.kubectl,
        [...flags, ...args],
        { maxBuffer: 2 ** 28 },
        (error, stdout, stderr) => {
          if (error && typeof error.code !== 'number') reject(error);
          else resolve({ code: Number(error?.code ?? 0), stdout, stderr });
        },
      );
      // kubectl may exit without reading its input; its exit code tells the story.
      child.stdin?.on('error', () => undefined).end(input);
    });
  }

  /** A ServiceAccount, created if absent, with no permissions but those that the test binds. */
  async serviceAccount(namespace: string, name: string) {
    await this.api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } });
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    const request = { spec: { expirationSeconds: 86_400 } };
    const token: string = (await ok(this.api.request('POST', path, request))).status.token;
    return { token, ...this.identity({ token }) };
  }

  /** A plain user, known by a client certificate, with no permissions but those that the test binds. */
  user(name: string, groups: string[] = []) {
    return this.identity(this.authority.issue(name, groups));
  }

  async startApiServer() {
    this.run('kube-apiserver', [
      `--etcd-servers=${this.etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${this.ports[0].port}`,
      `--cert-dir=${this.directory}`,
      `--client-ca-file=${this.file('client-ca.crt')}`,
      `--token-auth-file=${this.file('tokens.csv')}`,
      '--authorization-mode=RBAC',
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${this.file('service-account.key')}`,
      `--service-account-signing-key-file=${this.file('service-account.key')}`,
      '--service-cluster-ip-range=10.96.0.0/16',
      '--endpoint-reconciler-type=none',
      '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
      '--allow-privileged=true',
      ...(this.options.apiServerArgs ?? []),
    ]);
    await this.waitFor('kube-apiserver', async () => {
      if (!this.api) {
        // The API server signs its own certificate, and writes the key once that is complete.
        readFileSync(this.file('apiserver.key'));
        this.ca = readFileSync(this.file('apiserver.crt'), 'utf8');
        this.api = this.clientWith({ token: this.token });
      }
      await ok(this.api.get('/readyz'));
      await ok(this.api.get('/api/v1/namespaces/default'));
    });
  }

  /** A crash by default; with SIGTERM it can wait a minute for open watches. */
  async stopApiServer(signal?: NodeJS.Signals) {
    await this.daemons.get('kube-apiserver')?.stop(signal);
    this.daemons.delete('kube-apiserver');
    for (const client of this.clients) client.disconnect();
  }

  async restartApiServer() {
    await this.stopApiServer();
    await this.startApiServer();
  }

  /**
   * Drops etcd's history, so that older `continue` tokens and watch versions get a 410. The API server's watch
   * cache has a history of its own: run it with `--watch-cache=false`, or use `expireHistory`.
   */
  async compact() {
    const call = async (method: string, body: object) => {
      const url = `${this.etcdUrl}/v3/kv/${method}`;
      const response = await fetch(url, { method: 'POST', body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`etcd refused ${method}: ${await response.text()}`);
      return response.json();
    };
    // A watch starts one past its version, so two writes put every version seen so far out of reach.
    await call('put', { key: btoa('/tests/compaction') });
    const { header } = await call('put', { key: btoa('/tests/compaction') });
    await call('compaction', { revision: header.revision, physical: true });
  }

  /** Makes every resourceVersion seen so far answer 410, whatever the flags, by compacting across a restart. */
  async expireHistory() {
    await this.stopApiServer();
    await this.compact();
    await this.startApiServer();
  }

  private startEtcd() {
    const peerUrl = `http://127.0.0.1:${this.ports[2].port}`;
    this.run('etcd', [
      `--data-dir=${this.file('etcd')}`,
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      `--quota-backend-bytes=${8 * 2 ** 30}`,
      ...(this.options.etcdArgs ?? []),
    ]);
  }

  private async startControllerManager(common: string[]) {
    this.run('kube-controller-manager', [
      ...common,
      // With no kubelet, these two would mark every Node unreachable and delete its pods.
      '--controllers=*,-node-lifecycle-controller,-pod-garbage-collector-controller',
      `--service-account-private-key-file=${this.file('service-account.key')}`,
      `--root-ca-file=${this.file('apiserver.crt')}`,
      `--flex-volume-plugin-dir=${this.file('volume-plugins')}`,
      '--use-service-account-credentials',
      '--kube-api-qps=200',
      '--kube-api-burst=300',
    ]);
    await this.waitFor('kube-controller-manager', () =>
      ok(this.api.get('/api/v1/namespaces/default/serviceaccounts/default')),
    );
  }

  private run(program: string, args: string[]) {
    this.daemons.set(program, startDaemon(this.tools[program], args, this.file(`${program}.log`)));
  }

  private async waitFor(program: string, check: () => Promise<unknown>) {
    const deadline = performance.now() + START_TIMEOUT_MS;
    for (;;) {
      for (const name of ['etcd', program]) this.daemons.get(name)?.assertRunning();
      try {
        return await check();
      } catch (cause) {
        if (performance.now() > deadline) throw new Error(`${program} never became ready.`, { cause });
      }
      await delay(100);
    }
  }

  private identity(credentials: Credentials) {
    return { kubeconfig: this.kubeconfigWith(credentials), api: this.clientWith(credentials) };
  }

  private clientWith(credentials: Credentials) {
    const client = new RawApi(this.server, this.ca, credentials);
    this.clients.push(client);
    return client;
  }

  private kubeconfigWith(credentials: Credentials) {
    return writeKubeconfig(this.file(`${randomUUID()}.kubeconfig`), this.server, this.ca, credentials);
  }

  private file(name: string) {
    return join(this.directory, name);
  }
}
