import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DirectoryCertificates } from '../../src/certs/directory-certificates.js';
import { systemClock } from '../../src/util/clock.js';
import { silentLogger } from '../../src/util/logger.js';

/** What one section needs and leaves behind: a directory, a certificate for loopback, and processes to stop. */
export class Workspace {
  readonly directory = mkdtempSync(join(tmpdir(), 'tallygate-bench-'));
  readonly certDir = join(this.directory, 'certs');
  private readonly started: { stop(): unknown }[] = [];
  private files = 0;

  async issueCertificates() {
    const certificates = new DirectoryCertificates({
      directory: this.certDir,
      hosts: ['127.0.0.1'],
      validityMs: 365 * 86_400_000,
      clock: systemClock,
      logger: silentLogger,
      onChange: () => undefined,
    });
    await certificates.start();
    certificates.stop();
  }

  get ca() {
    return readFileSync(join(this.certDir, 'ca.crt'), 'utf8');
  }

  /** A path that no other call gets. */
  file(name: string) {
    return join(this.directory, `${this.files++}-${name}`);
  }

  own<Thing extends { stop(): unknown }>(thing: Thing) {
    this.started.push(thing);
    return thing;
  }

  async close() {
    for (const thing of this.started.toReversed()) await thing.stop();
    rmSync(this.directory, { recursive: true, force: true });
  }
}
