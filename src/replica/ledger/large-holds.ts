import { randomBytes } from 'node:crypto';
import { nameOf } from '../../k8s/kube-object.js';
import { GATE_LEDGERS } from '../../kube/resources.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { METADATA } from '../../kube/watch/selection.js';
import { isLarge, parseHold, type Hold } from '../../ledger/hold.js';
import { textAt } from '../../util/json.js';
import { WorkQueue } from '../../util/work-queue.js';
import { NAMES, type Installation } from '../installation.js';
import { gateLedger, LEDGER_FORMAT, storedIn } from './stored-ledger.js';

const PREFIX = 'tallygate-hold-';
const IS_OURS = new RegExp(`^${PREFIX}[\\da-f]{24}$`);
const CALL = { timeoutMs: 3000 };
/** Far longer than a request, within which one that was made is either named in the ledger or never will be. */
const SWEEP_MS = 2 * 60_000;

/**
 * Each write stores the whole ledger, so every tenant would pay for one tenant's large hold again and again. Such a
 * hold is written once, to a GateLedger of its own, before the ledger names it.
 */
export class LargeHolds {
  private readonly names = new WeakMap<Hold, string>();
  /** By name, those in the version that was last read or written. */
  private named = new Map<string, Promise<Hold | undefined>>();
  /** Those that the ledger did not name at the last sweep. */
  private unnamed = new Set<string>();
  private readonly sweeper: WorkQueue;

  constructor(private readonly installation: Installation) {
    this.sweeper = new WorkQueue(
      'delete large holds that were left behind',
      () => this.sweep(),
      installation,
    );
  }

  get isInUse(): boolean {
    return this.named.size > 0;
  }

  start(): void {
    this.sweeper.triggerAfter(SWEEP_MS);
  }

  stop(): void {
    this.sweeper.stop();
  }

  /** One that is gone was dropped by a later version, so nothing can be written over the one that names it. */
  async read(names: readonly string[]): Promise<Hold[]> {
    const known = this.named;
    this.named = new Map(names.map((name) => [name, known.get(name) ?? this.fetch(name)]));
    return (await Promise.all(this.named.values())).filter((hold) => hold !== undefined);
  }

  /** By name. One that can't be stored apart goes into the ledger itself. */
  async store(holds: readonly Hold[]): Promise<Map<string, Hold>> {
    const stored = new Map<string, Hold>();
    await Promise.all(
      holds.filter(isLarge).map(async (hold) => {
        const name = this.names.get(hold) ?? (await this.create(hold).catch(() => undefined));
        if (name !== undefined) stored.set(name, hold);
      }),
    );
    return stored;
  }

  /** Returns what to call once a write that begins now has stored these holds, `apart` among them. */
  replacing(holds: readonly Hold[], apart: ReadonlyMap<string, Hold>): () => void {
    const before = this.named;
    return () => {
      this.named = new Map(Array.from(apart, ([name, hold]) => [name, Promise.resolve(hold)]));
      for (const [name, reading] of before) {
        // One that was moved into the ledger is left to the sweep, as a peer's retry may name it again.
        reading
          .then((hold) => !holds.some(({ id }) => id === hold?.id) && this.delete(name))
          .catch(() => undefined);
      }
    };
  }

  private async create(hold: Hold): Promise<string> {
    const { client, namespace } = this.installation;
    const name = PREFIX + randomBytes(12).toString('hex');
    await client.create(
      GATE_LEDGERS,
      gateLedger({ name, namespace }, { format: LEDGER_FORMAT, holds: hold.line }),
      CALL,
    );
    this.names.set(hold, name);
    return name;
  }

  private async fetch(name: string): Promise<Hold | undefined> {
    const { client, namespace } = this.installation;
    try {
      const hold = parseHold(
        textAt(await client.get(GATE_LEDGERS, namespace, name, CALL), 'spec', 'holds') ?? '',
      );
      if (hold) this.names.set(hold, name);
      return hold;
    } catch (error) {
      this.named.delete(name);
      throw error;
    }
  }

  private async delete(name: string): Promise<boolean> {
    const { client, namespace } = this.installation;
    return IS_OURS.test(name) && client.delete(GATE_LEDGERS, namespace, name, CALL);
  }

  /** A replica that died, or whose request ran out of time, leaves one that nothing names. */
  private async sweep(): Promise<void> {
    const { client, namespace } = this.installation;
    const ledger = await client.get(GATE_LEDGERS, namespace, NAMES.ledger);
    const named = ledger ? storedIn(ledger).largeHolds : [];
    const unnamed = new Set<string>();
    for await (const { items } of listPages(client, GATE_LEDGERS, { namespace, fields: METADATA }))
      for (const name of items.map(nameOf)) if (!named.includes(name)) unnamed.add(name);
    for (const name of unnamed) if (this.unnamed.has(name)) await this.delete(name);
    this.unnamed = unnamed;
    this.sweeper.triggerAfter(SWEEP_MS);
  }
}
