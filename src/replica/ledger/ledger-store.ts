import { randomBytes } from 'node:crypto';
import { InventoryView } from '../../engine/inventory-view.js';
import type { Inventory } from '../../inventory/inventory.js';
import type { KindCatalog } from '../../k8s/kinds.js';
import { uidOf, versionOf, type KubeObject } from '../../k8s/kube-object.js';
import { laterOf, NO_VERSION, type ResourceVersion } from '../../k8s/resource-version.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { GATE_LEDGERS } from '../../kube/resources.js';
import { ObjectCache } from '../../kube/watch/object-cache.js';
import { parseHold, type Hold } from '../../ledger/hold.js';
import { Ledger } from '../../ledger/ledger.js';
import type { LedgerStore, Snapshot } from '../../ledger/ledger-options.js';
import type { Contents } from '../../ledger/ledger-state.js';
import { WriteHorizon } from '../../ledger/write-horizon.js';
import { sleep } from '../../util/clock.js';
import { Emitter } from '../../util/emitter.js';
import { textAt, type JsonObject } from '../../util/json.js';
import { NAMES, type Installation } from '../installation.js';
import type { Membership } from '../membership/membership.js';
import { LargeHolds } from './large-holds.js';
import { LiveVersions } from './live-versions.js';
import { gateLedger, isReadable, LEDGER_FORMAT, specOf, storedIn, TURN_ANNOTATION } from './stored-ledger.js';

type WriteResult = 'ok' | 'conflict' | 'error';

const CALL = { timeoutMs: 3000 };
const COLLECT_MS = 1000;

/** The GateLedger custom resource as the ledger's store, and the ledger over it. */
export class GateLedgerStore implements LedgerStore {
  readonly ledger: Ledger;
  readonly written = new Emitter<[WriteResult]>();
  private readonly cache: ObjectCache;
  private readonly largeHolds: LargeHolds;
  /** By line, from the last version read: most holds are in the next one too. */
  private parsed = new Map<string, Hold | undefined>();
  private uid = '';
  private writtenVersion = NO_VERSION;
  /** The latest version that was read or written. Only a restore of etcd makes a later answer older. */
  private latestVersion = NO_VERSION;
  /** How often etcd was found to be restored. */
  private forgotten = 0;
  private readonly stopping = new AbortController();
  private cancelCollection?: () => void;

  constructor(
    private readonly installation: Installation,
    inventory: Inventory,
    catalog: () => KindCatalog,
    private readonly membership: Membership,
  ) {
    const { client, clock } = installation;
    const horizon = new WriteHorizon(() => membership.own.renewedAt, clock);
    const versions = new LiveVersions(client, catalog);
    const prefix = randomBytes(6).toString('base64url');
    let serial = 0;
    this.ledger = new Ledger({
      store: this,
      watches: inventory,
      view: new InventoryView(inventory),
      clock,
      newId: () => `${prefix}${(serial++).toString(36)}`,
      readVersion: (hold) => versions.ofHeld(hold),
      kindVersions: versions,
      horizon: () => horizon.read(),
      mayGrant: () => this.mayExtend,
    });
    this.largeHolds = new LargeHolds(installation);
    this.cache = new ObjectCache({
      ...installation,
      resource: GATE_LEDGERS,
      fieldSelector: `metadata.name=${NAMES.ledger}`,
      onRestore: () => this.forget(),
      onChange: ({ after } = {}) => {
        if (after && versionOf(after) !== this.writtenVersion && isReadable(after)) this.observe(after);
      },
    });
  }

  start(): void {
    // A signal during start-up stops it first, and its timer would then keep the process alive.
    if (this.stopping.signal.aborted) return;
    const { restores, clock } = this.installation;
    this.cache.start();
    this.largeHolds.start();
    this.stopping.signal.addEventListener(
      'abort',
      restores.subscribe((isCertain) => isCertain && this.forget()),
    );
    this.membership.changed.subscribe(() => void this.returnToFirstFormat(), this.stopping.signal);
    const collectGarbage = (): void => {
      this.ledger.collectGarbage();
      void this.returnToFirstFormat();
      // A collection may write the ledger, so without jitter the replicas would keep conflicting.
      this.cancelCollection = clock.after(COLLECT_MS * (0.75 + Math.random() / 2), collectGarbage);
    };
    collectGarbage();
  }

  /** Returns its allowances first: its peers would otherwise have to wait until they can be reclaimed. */
  async stop(): Promise<void> {
    this.stopping.abort();
    this.cancelCollection?.();
    const done = new AbortController();
    void this.returnToFirstFormat().then(() => done.abort());
    await sleep(this.installation.clock, CALL.timeoutMs, done.signal);
    this.cache.stop();
    this.largeHolds.stop();
  }

  async read(): Promise<Snapshot | undefined> {
    const { client, namespace } = this.installation;
    return this.answered(this.latestVersion, await client.get(GATE_LEDGERS, namespace, NAMES.ledger, CALL));
  }

  async askForTurn(id: string): Promise<Snapshot | undefined> {
    const { client, namespace } = this.installation;
    const known = this.latestVersion;
    const patch = { metadata: { annotations: { [TURN_ANNOTATION]: id } } };
    const object = await client
      .patch(GATE_LEDGERS, namespace, NAMES.ledger, patch, { ...CALL, type: 'merge' })
      // An installation whose Role lacks `patch` goes on racing.
      .catch(() => undefined);
    return object ? this.answered(known, object) : this.read();
  }

  async write(contents: Contents, version: ResourceVersion): Promise<ResourceVersion | 'conflict'> {
    const { floors, holds, grants = [], marks = new Map<string, string>() } = contents;
    const apart = await this.largeHolds.store(this.mayExtend ? holds : []);
    const left = new Set(apart.values());
    const lines = holds.filter((hold) => !left.has(hold)).map(({ line }) => line);
    const onStored = this.largeHolds.replacing(holds, apart);
    try {
      const stored = await this.store(
        specOf({ floors, lines, grants, marks, largeHolds: [...apart.keys()] }),
        version,
      );
      this.checkNotOlder(stored, version);
      this.latestVersion = laterOf(this.latestVersion, versionOf(stored));
      this.uid = uidOf(stored);
      this.writtenVersion = versionOf(stored);
      onStored();
      this.written.emit('ok');
      return this.writtenVersion;
    } catch (error) {
      this.written.emit(hasStatus(error, 409) ? 'conflict' : 'error');
      if (hasStatus(error, 409)) return 'conflict';
      throw error;
    }
  }

  private get mayExtend(): boolean {
    return !this.stopping.signal.aborted && this.membership.allRead(LEDGER_FORMAT);
  }

  /** As far as it is up to this replica, and only when it must. */
  private async returnToFirstFormat(): Promise<void> {
    if (!this.mayExtend && (this.ledger.hasAnythingToReturn || this.largeHolds.isInUse))
      await this.ledger.rewrite();
  }

  private observe(object: KubeObject): void {
    const { forgotten } = this;
    this.snapshotOf(object).then(
      (snapshot) => forgotten === this.forgotten && this.ledger.observe(snapshot),
      // The next write conflicts, and reads it again.
      () => undefined,
    );
  }

  private async answered(
    known: ResourceVersion,
    object: KubeObject | undefined,
  ): Promise<Snapshot | undefined> {
    if (!object) return undefined;
    if (!isReadable(object)) throw new Error('it is in the format of a newer Tallygate');
    this.checkNotOlder(object, known);
    return this.snapshotOf(object);
  }

  private checkNotOlder(answer: KubeObject, known: ResourceVersion): void {
    if (versionOf(answer) < known)
      this.installation.restores.report('the ledger went back to an older version');
  }

  private forget(): void {
    this.writtenVersion = this.latestVersion = NO_VERSION;
    this.forgotten++;
    this.ledger.reset();
  }

  /** A ledger that was deleted is made again from what this replica last knew. */
  private async store(spec: JsonObject, version: ResourceVersion): Promise<KubeObject> {
    const { client, namespace } = this.installation;
    const objectWith = (uid: string, resourceVersion?: string): KubeObject =>
      gateLedger({ name: NAMES.ledger, namespace, resourceVersion }, { ...spec, uid });
    try {
      if (version !== NO_VERSION)
        return await client.replace(GATE_LEDGERS, objectWith(this.uid, String(version)), CALL);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
    return client.create(GATE_LEDGERS, objectWith(''), CALL);
  }

  private async snapshotOf(object: KubeObject): Promise<Snapshot> {
    this.uid = uidOf(object);
    const version = versionOf(object);
    this.latestVersion = laterOf(this.latestVersion, version);
    const { lines, largeHolds, ...rest } = storedIn(object);
    this.parsed = new Map(lines.map((line) => [line, this.parsed.get(line) ?? parseHold(line)]));
    const holds = [...this.parsed.values()].filter((hold) => hold !== undefined);
    const turn = textAt(object, 'metadata', 'annotations', TURN_ANNOTATION);
    return { ...rest, version, turn, holds: [...holds, ...(await this.largeHolds.read(largeHolds))] };
  }
}
