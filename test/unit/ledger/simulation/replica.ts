import { Engine } from '../../../../src/engine/engine.js';
import { InventoryView } from '../../../../src/engine/inventory-view.js';
import { Inventory } from '../../../../src/inventory/inventory.js';
import { builtinCatalog } from '../../../../src/k8s/builtins.js';
import { fieldsAt } from '../../../../src/k8s/field-set.js';
import { groupKind } from '../../../../src/k8s/kinds.js';
import { objectKey, versionOf } from '../../../../src/k8s/kube-object.js';
import { laterOf } from '../../../../src/k8s/resource-version.js';
import { Ledger } from '../../../../src/ledger/ledger.js';
import { Watch } from './watch.js';

/**
 * The real engine, inventory and ledger in a process that can be paused or killed. One that `isOld` behaves as the
 * first release does: it takes no allowances, knows no turns, and fails on a ledger in any format but 1.
 */
export class Replica {
  isDead = false;
  pausedUntil = 0;
  /** By its watch of the Leases. */
  seesOldRelease = false;
  /** How far each clock has fallen behind. */
  readonly lost = { wall: 0, monotonic: 0 };
  /** On top of each way to and from the API server. */
  distance = 0;
  generation;
  readonly watches = [];
  readonly clock;
  readonly inventory;
  readonly ledger;
  readonly engine;
  private readonly extraFields = [];

  constructor(
    readonly world,
    readonly isOld = false,
  ) {
    const { timeline, cluster, random, defect } = world;
    // Monotonic clocks have nothing in common but their speed.
    const origin = random.below(1e6);
    this.clock = {
      now: () => timeline.now() - this.lost.wall,
      monotonic: () => origin + timeline.now() - this.lost.monotonic,
      after: (milliseconds, callback) => {
        let cancel;
        const fire = () => {
          if (this.pausedUntil > timeline.now())
            cancel = timeline.after(this.pausedUntil - timeline.now(), fire);
          else if (!this.isDead) callback();
        };
        cancel = timeline.after(milliseconds, fire);
        return () => cancel();
      },
    };
    this.inventory = new Inventory(
      (source, _, sink) => {
        const watch = new Watch(this, cluster.of(groupKind(source.kind)), sink).start();
        this.watches.push(watch);
        return watch;
      },
      { listed: () => this.build(), advanced: () => this.ledger.wake() },
    );
    const read = async () => {
      const ledger = await this.call(() => cluster.ledger);
      if (ledger && !this.asRead(ledger)) throw new Error('it is in the format of a newer Tallygate');
      return ledger && this.asRead(ledger);
    };
    this.ledger = new Ledger({
      clock: this.clock,
      watches: this.inventory,
      view: new InventoryView(this.inventory),
      caps: world.caps,
      sizing: world.sizing,
      mayGrant: () => !isOld && !this.seesOldRelease,
      newId: () => world.newId(),
      store: {
        read,
        write: (contents, version) => this.call(() => world.writeLedger(contents, version)),
        askForTurn: (id) => (isOld ? read() : this.call(() => world.giveTurn(id))),
      },
      horizon: () => this.clock.monotonic(),
      kindVersions: {
        revision: () => this.call(() => cluster.revision),
        newest: (kind) => this.call(() => cluster.all(kind).map(versionOf).reduce(laterOf, 0n)),
      },
      readVersion: ({ kind, namespace, name }) =>
        this.call(() => versionOf(cluster.of(kind).objects.get(objectKey(namespace, name)))),
      ...defect.options?.(this),
    });
    this.engine = new Engine({
      policies: () => this.generation.policies,
      catalog: () => builtinCatalog,
      inventory: this.inventory,
      clock: this.clock,
      ledger: this.ledger,
      reader: ({ kind, name }) => this.call(() => [cluster.of(groupKind(kind)).objects.get(name)]),
    });
  }

  start(generation) {
    this.load(generation);
    const collectGarbage = () => {
      this.ledger.collectGarbage();
      this.clock.after(this.world.collectEvery, collectGarbage);
    };
    collectGarbage();
    return this;
  }

  load(generation) {
    this.generation = generation;
    const requirements = generation.policies.requirements('admission');
    const extras = this.extraFields.map((fields) => ({ source: requirements[0].source, fields }));
    this.inventory.require([...requirements, ...extras]);
    this.build();
  }

  /** Asks for one more field, so that a second store is listed beside the first and takes over. */
  widen() {
    this.extraFields.push(fieldsAt(['spec', `field${this.extraFields.length}`]));
    this.load(this.generation);
  }

  observe(ledger) {
    if (this.asRead(ledger)) this.ledger.observe(this.asRead(ledger));
  }

  pause(milliseconds) {
    this.pausedUntil = Math.max(this.pausedUntil, this.world.timeline.now() + milliseconds);
  }

  /** As when its machine is suspended: only the wall clock shows how long it was. */
  suspend(milliseconds, clocks = ['monotonic']) {
    if (this.pausedUntil > this.world.timeline.now()) return;
    this.pause(milliseconds);
    this.world.timeline.after(milliseconds - 1, () => {
      for (const clock of clocks) this.lost[clock] += milliseconds - 1;
    });
  }

  kill() {
    this.isDead = true;
    for (const watch of this.watches) watch.stop();
  }

  private asRead(ledger) {
    if (!this.isOld) return ledger;
    const { version, floors, holds, format } = ledger;
    return format === 1 || this.world.defect.ignoresFormat ? { version, floors, holds } : undefined;
  }

  private build() {
    this.clock.after(this.world.latency(), () => Array.from(this.inventory.build()));
  }

  /** A call that fails may still take effect, even after its caller was told. */
  private call(act) {
    const { world } = this;
    return new Promise((resolve, reject) => {
      const fails = world.happens('failed call', 0.1);
      if (fails) this.clock.after(world.latency(), () => reject(new Error('the connection was reset')));
      if (fails && world.random.chance(0.5)) return;
      world.timeline.after(world.latency() + this.distance, () => {
        const result = act();
        if (!fails) this.clock.after(world.latency() + this.distance, () => resolve(result));
      });
    });
  }
}
