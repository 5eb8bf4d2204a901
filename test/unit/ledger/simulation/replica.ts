import { Engine } from '../../../../src/engine/engine.js';
import { Inventory } from '../../../../src/inventory/inventory.js';
import { builtinCatalog } from '../../../../src/k8s/builtins.js';
import { fieldsAt } from '../../../../src/k8s/field-set.js';
import { groupKind } from '../../../../src/k8s/kinds.js';
import { objectKey, versionOf } from '../../../../src/k8s/kube-object.js';
import { laterOf } from '../../../../src/k8s/resource-version.js';
import { Ledger } from '../../../../src/ledger/ledger.js';
import { Watch } from './watch.js';

/** The real engine, inventory and ledger in a process that can be paused or killed. */
export class Replica {
  isDead = false;
  pausedUntil = 0;
  generation;
  readonly watches = [];
  readonly clock;
  readonly inventory;
  readonly ledger;
  readonly engine;
  private readonly extraFields = [];

  constructor(readonly world) {
    const { timeline, cluster, random } = world;
    // Monotonic clocks have nothing in common but their speed.
    const origin = random.below(1e6);
    this.clock = {
      now: timeline.now,
      monotonic: () => origin + timeline.now(),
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
    this.ledger = new Ledger({
      clock: this.clock,
      watches: this.inventory,
      caps: world.caps,
      newId: () => world.newId(),
      store: {
        read: () => this.call(() => cluster.ledger),
        write: (contents, version) => this.call(() => world.writeLedger(contents, version)),
      },
      horizon: () => this.clock.monotonic(),
      kindVersions: {
        revision: () => this.call(() => cluster.revision),
        newest: (kind) => this.call(() => cluster.all(kind).map(versionOf).reduce(laterOf, 0n)),
      },
      readVersion: ({ kind, namespace, name }) =>
        this.call(() => versionOf(cluster.of(kind).objects.get(objectKey(namespace, name)))),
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

  kill() {
    this.isDead = true;
    for (const watch of this.watches) watch.stop();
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
      world.timeline.after(world.latency(), () => {
        const result = act();
        if (!fails) this.clock.after(world.latency(), () => resolve(result));
      });
    });
  }
}
