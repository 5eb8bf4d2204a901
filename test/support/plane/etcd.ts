import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../eventually.js';
import { startDaemon, type Daemon } from './daemon.js';

/** As long as GKE's, and so too long for a JavaScript number. */
const FIRST_REVISION = 1763596440927791001n;

/** One real etcd member on loopback. */
export class Etcd {
  readonly url: string;
  private readonly data: string;
  private daemon?: Daemon;

  constructor(
    private readonly program: string,
    private readonly directory: string,
    port: number,
    private readonly peerPort: number,
    private readonly args: string[] = [],
  ) {
    this.url = `http://127.0.0.1:${port}`;
    this.data = join(directory, 'etcd');
  }

  get pid() {
    return this.daemon?.pid;
  }

  /** No flag sets the first revision, but etcd never starts below the one that it last compacted at. */
  async create() {
    this.start();
    await eventually(() => this.compact(), { intervalMs: 20, what: 'etcd' });
    await this.stop('SIGTERM');
    const file = join(this.data, 'member/snap/db');
    const bytes = readFileSync(file);
    for (const key of ['finishedCompactRev', 'scheduledCompactRev']) {
      for (let at = bytes.indexOf(key); at >= 0; at = bytes.indexOf(key, at + 1))
        bytes.writeBigUInt64BE(FIRST_REVISION, at + key.length);
    }
    writeFileSync(file, bytes);
    this.start();
  }

  async stop(signal?: NodeJS.Signals) {
    await this.daemon?.stop(signal);
  }

  assertRunning() {
    this.daemon?.assertRunning();
  }

  async compact() {
    // A watch starts one past its version, so two writes put every version seen so far out of reach.
    await this.call('put', { key: btoa('/tests/compaction') });
    const { header } = await this.call('put', { key: btoa('/tests/compaction') });
    await this.call('compaction', { revision: header.revision, physical: true });
  }

  /** Copies its data, and returns what puts the copy back, revision and all. */
  async backUp() {
    const copy = mkdtempSync(join(this.directory, 'etcd-backup-'));
    await this.replaceWhileStopped(this.data, copy);
    return () => this.replaceWhileStopped(copy, this.data);
  }

  private async replaceWhileStopped(from: string, to: string) {
    await this.stop();
    rmSync(to, { recursive: true });
    cpSync(from, to, { recursive: true });
    this.start();
  }

  private async call(method: string, body: object) {
    const response = await fetch(`${this.url}/v3/kv/${method}`, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`etcd refused ${method}: ${await response.text()}`);
    return response.json();
  }

  start() {
    const peerUrl = `http://127.0.0.1:${this.peerPort}`;
    const args = [
      `--data-dir=${this.data}`,
      `--listen-client-urls=${this.url}`,
      `--advertise-client-urls=${this.url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      `--quota-backend-bytes=${8 * 2 ** 30}`,
      // A lone member waits out an election each time that it starts.
      ...['--heartbeat-interval=20', '--election-timeout=200'],
      ...this.args,
    ];
    this.daemon = startDaemon(this.program, args, join(this.directory, 'etcd.log'));
  }
}
