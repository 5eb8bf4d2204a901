import { randomBytes } from 'node:crypto';
import { API_VERSION } from '../k8s/api-group.js';
import { groupKind, type ApiResource, type KindCatalog } from '../k8s/kinds.js';
import { uidOf, versionOf, type KubeObject } from '../k8s/kube-object.js';
import { laterOf, NO_VERSION, parseVersion, type ResourceVersion } from '../k8s/resource-version.js';
import { hasStatus } from '../kube/client/api-error.js';
import { GATE_LEDGERS } from '../kube/resources.js';
import { listPages } from '../kube/watch/list-pages.js';
import { ObjectCache } from '../kube/watch/object-cache.js';
import { currentRevision } from '../kube/watch/revision.js';
import { METADATA } from '../kube/watch/selection.js';
import { parseHold, type Hold } from '../ledger/hold.js';
import type { Contents } from '../ledger/hold-set.js';
import type { Watches } from '../ledger/hold-tracker.js';
import { Ledger, type LedgerStore, type Snapshot } from '../ledger/ledger.js';
import { WriteHorizon } from '../ledger/write-horizon.js';
import { Emitter } from '../util/emitter.js';
import { dig, objectAt, textAt } from '../util/json.js';
import { NAMES, type Installation } from './installation.js';

type WriteResult = 'ok' | 'conflict' | 'error';

const FORMAT = 1;
const CALL = { timeoutMs: 3000 };
const COLLECT_MS = 1000;

const isReadable = (object: KubeObject): boolean => (dig(object, 'spec', 'format') ?? FORMAT) === FORMAT;

/** The GateLedger custom resource as the ledger's store, and the ledger over it. */
export class GateLedgerStore implements LedgerStore {
  readonly ledger: Ledger;
  readonly written = new Emitter<[WriteResult]>();
  private readonly cache: ObjectCache;
  /** By line, from the last version read: most holds are in the next one too. */
  private parsed = new Map<string, Hold | undefined>();
  private uid = '';
  private writtenVersion = NO_VERSION;
  /** The latest version that was read or written. Only a restore of etcd makes a later answer older. */
  private latestVersion = NO_VERSION;
  private unsubscribe?: () => void;
  private cancelCollection?: () => void;

  constructor(
    private readonly installation: Installation,
    watches: Watches,
    private readonly catalog: () => KindCatalog,
    lastWriteSentAt: () => number,
  ) {
    const horizon = new WriteHorizon(lastWriteSentAt, installation.clock);
    const prefix = randomBytes(6).toString('base64url');
    let serial = 0;
    const newId = (): string => `${prefix}${(serial++).toString(36)}`;
    this.ledger = new Ledger({
      store: this,
      watches,
      clock: installation.clock,
      newId,
      readVersion: (hold) => this.versionOfHeld(hold),
      kindVersions: {
        revision: (kind) => currentRevision(installation.client, this.resourceOf(kind)),
        newest: (kind, enough) => this.newestOf(kind, enough),
      },
      horizon: () => horizon.read(),
    });
    this.cache = new ObjectCache({
      ...installation,
      resource: GATE_LEDGERS,
      fieldSelector: `metadata.name=${NAMES.ledger}`,
      onRestore: () => this.forget(),
      onChange: ({ after } = {}) => {
        if (after && versionOf(after) !== this.writtenVersion && isReadable(after))
          this.ledger.observe(this.snapshotOf(after));
      },
    });
  }

  start(): void {
    this.cache.start();
    this.unsubscribe = this.installation.restores.subscribe((isCertain) => isCertain && this.forget());
    const collectGarbage = (): void => {
      this.ledger.collectGarbage();
      // A collection may write the ledger, so without jitter the replicas would keep conflicting.
      this.cancelCollection = this.installation.clock.after(
        COLLECT_MS * (0.75 + Math.random() / 2),
        collectGarbage,
      );
    };
    collectGarbage();
  }

  stop(): void {
    this.cache.stop();
    this.unsubscribe?.();
    this.cancelCollection?.();
  }

  async read(): Promise<Snapshot | undefined> {
    const known = this.latestVersion;
    const object = await this.installation.client.get(
      GATE_LEDGERS,
      this.installation.namespace,
      NAMES.ledger,
      CALL,
    );
    if (object && !isReadable(object)) throw new Error('it is in the format of a newer Tallygate');
    if (object) this.checkNotOlder(object, known);
    return object && this.snapshotOf(object);
  }

  async write(contents: Contents, version: ResourceVersion): Promise<ResourceVersion | 'conflict'> {
    try {
      const stored = await this.store(contents, version);
      this.checkNotOlder(stored, version);
      this.latestVersion = laterOf(this.latestVersion, versionOf(stored));
      this.uid = uidOf(stored);
      this.writtenVersion = versionOf(stored);
      this.written.emit('ok');
      return this.writtenVersion;
    } catch (error) {
      this.written.emit(hasStatus(error, 409) ? 'conflict' : 'error');
      if (hasStatus(error, 409)) return 'conflict';
      throw error;
    }
  }

  private checkNotOlder(answer: KubeObject, known: ResourceVersion): void {
    if (versionOf(answer) < known)
      this.installation.restores.report('the ledger went back to an older version');
  }

  private forget(): void {
    this.writtenVersion = this.latestVersion = NO_VERSION;
    this.ledger.reset();
  }

  /** A ledger that was deleted is made again from what this replica last knew. */
  private async store({ floors, holds }: Contents, version: ResourceVersion): Promise<KubeObject> {
    const { client, namespace } = this.installation;
    const objectWith = (uid: string, resourceVersion?: string): KubeObject => ({
      apiVersion: API_VERSION,
      kind: GATE_LEDGERS.kind,
      // An empty entry turns off field tracking, which would cost the API server more than the write itself.
      metadata: { name: NAMES.ledger, namespace, resourceVersion, managedFields: [{}] },
      spec: {
        format: FORMAT,
        uid,
        floors: Object.fromEntries(Object.entries(floors).map(([kind, floor]) => [kind, String(floor)])),
        holds: holds.map(({ line }) => line).join('\n'),
      },
    });
    try {
      if (version !== NO_VERSION)
        return await client.replace(GATE_LEDGERS, objectWith(this.uid, String(version)), CALL);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
    return client.create(GATE_LEDGERS, objectWith(''), CALL);
  }

  private snapshotOf(object: KubeObject): Snapshot {
    this.uid = uidOf(object);
    const version = versionOf(object);
    this.latestVersion = laterOf(this.latestVersion, version);
    // `spec.uid` is another object's if a tool such as Velero copied the ledger here. Its floors are then another
    // cluster's versions, and requests would wait for ever for a watch to reach them.
    if (![this.uid, ''].includes(textAt(object, 'spec', 'uid') ?? ''))
      return { version, floors: {}, holds: [] };
    const floors = objectAt(object, 'spec', 'floors');
    return {
      version,
      floors: Object.fromEntries(
        Object.keys(floors).map((kind) => [kind, parseVersion(textAt(floors, kind))]),
      ),
      holds: this.holdsIn(textAt(object, 'spec', 'holds') ?? ''),
    };
  }

  private holdsIn(text: string): Hold[] {
    this.parsed = new Map(text.split('\n').map((line) => [line, this.parsed.get(line) ?? parseHold(line)]));
    return [...this.parsed.values()].filter((hold) => hold !== undefined);
  }

  private find(kind: string): ApiResource | undefined {
    return this.catalog().preferred.find((candidate) => groupKind(candidate) === kind);
  }

  private resourceOf(kind: string): ApiResource {
    const resource = this.find(kind);
    if (!resource) throw new Error(`the cluster does not serve ${kind}`);
    return resource;
  }

  private async versionOfHeld({ kind, namespace, name }: Hold): Promise<ResourceVersion> {
    const resource = this.find(kind);
    return versionOf(resource && (await this.installation.client.get(resource, namespace, name)));
  }

  private async newestOf(kind: string, enough: ResourceVersion): Promise<ResourceVersion> {
    let newest = NO_VERSION;
    for await (const { items } of listPages(this.installation.client, this.resourceOf(kind), {
      fields: METADATA,
    })) {
      newest = items.map(versionOf).reduce(laterOf, newest);
      if (newest >= enough) break;
    }
    return newest;
  }
}
