import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { AdminApi } from './admin-api.js';
import { clientAuthority, newPrivateKey, writeKubeconfig } from './credentials.js';
import { startDaemon, type Daemon } from './daemon.js';
import { Etcd } from './etcd.js';
import { reservePort } from './ports.js';
import { ok, RawApi, type Credentials } from './raw-api.js';
import { controlPlaneTools } from './tools.js';

export interface ControlPlaneOptions {
  scheduler?: boolean;
  controllerManager?: boolean;
  /** Appended, so they override the defaults. */
  apiServerArgs?: string[];
  etcdArgs?: string[];
  /** A directory that `writeSnapshot` has filled. */
  snapshot?: string;
  /** Starts resourceVersions at 1, as on a cluster that kubeadm has made. */
  shortVersions?: boolean;
}

const START_TIMEOUT_MS = 170_000;

/**
 * Starts real etcd and kube-apiserver on loopback, and on request the scheduler and the controller manager. As on a
 * managed cluster, resourceVersions have 19 digits and the default admission plugins are on.
 */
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

/**
 * Saves the keys, the certificates and the etcd data of a control plane that has just become ready. One that starts
 * from a copy need not make them again.
 */
export async function writeSnapshot(directory: string) {
  const plane = await startControlPlane();
  try {
    await plane.stopApiServer();
    await plane.etcd.stop('SIGTERM');
    for (const name of ['etcd', 'apiserver.crt', 'apiserver.key', 'service-account.key', 'client-ca.crt']) {
      cpSync(join(plane.directory, name), join(directory, name), { recursive: true });
    }
  } finally {
    await plane.stop();
  }
}

export class ControlPlane {
  /** Removed by `stop`. Holds each component's log, and has room for a test's own files. */
  readonly directory = mkdtempSync(join(tmpdir(), 'tallygate-plane-'));
  /** The administrator's kubeconfig, client and token. */
  kubeconfig!: string;
  api!: AdminApi;
  readonly token = randomUUID();
  /** `https://127.0.0.1:<port>`, and the PEM that verifies it. Both outlast a restart. */
  readonly server: string;
  ca!: string;

  readonly etcd: Etcd;

  private readonly daemons = new Map<string, Daemon>();
  private readonly clients: RawApi[] = [];
  private authority?: ReturnType<typeof clientAuthority>;

  constructor(
    private readonly options: ControlPlaneOptions,
    readonly tools: Record<string, string>,
    private readonly ports: { port: number; release: () => void }[],
  ) {
    this.server = `https://127.0.0.1:${ports[0].port}`;
    this.etcd = new Etcd(tools.etcd, this.directory, ports[1].port, ports[2].port, options.etcdArgs);
  }

  async start() {
    if (this.options.snapshot && !this.options.shortVersions) {
      cpSync(this.options.snapshot, this.directory, { recursive: true });
      this.etcd.start();
    } else {
      if (this.options.shortVersions) this.etcd.start();
      else await this.etcd.create();
      const key = newPrivateKey();
      writeFileSync(this.file('service-account.key'), key);
      writeFileSync(this.file('client-ca.crt'), clientAuthority(key).ca);
    }
    writeFileSync(this.file('tokens.csv'), `${this.token},admin,admin,system:masters\n`);
    await this.startApiServer();
    this.kubeconfig = this.kubeconfigWith({ token: this.token });
    const common = [`--kubeconfig=${this.kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
    if (this.options.scheduler) this.run('kube-scheduler', common);
    if (this.options.controllerManager) await this.startControllerManager(common);
    else for (const name of ['default', 'kube-system']) await this.api.addDefaultServiceAccount(name);
  }

  async stop() {
    for (const client of this.clients) client.disconnect();
    await Promise.all([this.etcd, ...this.daemons.values()].map((daemon) => daemon.stop()));
    for (const { release } of this.ports) release();
    rmSync(this.directory, { recursive: true, force: true });
  }

  pidOf(program: string) {
    return program === 'etcd' ? this.etcd.pid : this.daemons.get(program)?.pid;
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
    this.authority ??= clientAuthority(readFileSync(this.file('service-account.key'), 'utf8'));
    return this.identity(this.authority.issue(name, groups));
  }

  async startApiServer() {
    this.run('kube-apiserver', [
      `--etcd-servers=${this.etcd.url}`,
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
      '--allow-privileged=true',
      ...(this.options.apiServerArgs ?? []),
    ]);
    await this.waitFor('kube-apiserver', async () => {
      if (!this.api) {
        // The API server signs its own certificate, and writes the key once that is complete.
        readFileSync(this.file('apiserver.key'));
        this.ca = readFileSync(this.file('apiserver.crt'), 'utf8');
        this.api = new AdminApi(this.server, this.ca, { token: this.token });
        this.clients.push(this.api);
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
  compact() {
    return this.etcd.compact();
  }

  /** Makes every resourceVersion seen so far answer 410, whatever the flags, by compacting across a restart. */
  async expireHistory() {
    await this.stopApiServer();
    await this.compact();
    await this.startApiServer();
  }

  /** Backs etcd up, and returns what puts it back as it was then. Both stop the API server meanwhile. */
  async backUp() {
    await this.stopApiServer();
    const restore = await this.etcd.backUp();
    await this.startApiServer();
    return async () => {
      await this.stopApiServer();
      await restore();
      await this.startApiServer();
    };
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
    // Not in `default`, whose ServiceAccount is there already in a snapshot.
    await this.waitFor('kube-controller-manager', () =>
      ok(this.api.get('/api/v1/namespaces/kube-public/serviceaccounts/default')),
    );
  }

  private run(program: string, args: string[]) {
    this.daemons.set(program, startDaemon(this.tools[program], args, this.file(`${program}.log`)));
  }

  private async waitFor(program: string, check: () => Promise<unknown>) {
    const deadline = performance.now() + START_TIMEOUT_MS;
    for (;;) {
      for (const daemon of [this.etcd, this.daemons.get(program)]) daemon?.assertRunning();
      try {
        return await check();
      } catch (cause) {
        if (performance.now() > deadline) throw new Error(`${program} never became ready.`, { cause });
      }
      await delay(200);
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
