import { keyOf } from '../../../../src/k8s/kube-object.js';
import { parseRequest } from '../../../../src/k8s/review.js';
import { Random } from '../../../support/random.js';
import { Timeline } from '../../../support/timeline.js';
import { Cluster } from './cluster.js';
import { Replica } from './replica.js';

const WEBHOOK_TIMEOUT_MS = 10_000;
const WRITE_DEADLINE_MS = 34_000;
const ACTIONS = 36;
const NAMES = ['a', 'b', 'c', 'd', 'e', 'f', 'vip-a'];

/** Far bolder than a real replica, so that allowances reach right up to these small maximums. */
const SIZINGS = [
  undefined,
  { room: (max, taken) => max - taken, first: 3, least: 1 },
  { room: (max, taken) => (max - taken) / 2n, first: 2, least: 1 },
  { room: (max, taken) => max - taken, first: 1, least: 1 },
];

/** One seeded schedule: clients, an API server, replicas, and everything that can go wrong between them. */
export class World {
  readonly timeline = new Timeline();
  readonly problems = [];
  readonly random;
  readonly cluster;
  readonly caps;
  sizing;
  collectEvery = 1000;
  replicas = [];
  isCalm = false;
  private readonly deadOwners = new Set();
  private ids = 0;
  private readonly pace;
  /** By uid: the highest maximum that it was judged under, and when it was first admitted. */
  private readonly admissions = new Map();

  /** `seen` counts what happened, so that a test can tell that each fault was met. `defect` breaks the protocol. */
  constructor(
    private readonly scenario,
    seed,
    private readonly seen,
    readonly defect = {},
  ) {
    this.random = new Random(seed);
    this.cluster = new Cluster(defect.damage);
    this.sizing = this.random.pick(SIZINGS);
    this.pace = this.random.pick([3, 30, 300, 1500]);
    if (this.random.chance(0.2)) this.caps = { perNamespace: 400, total: 400 };
  }

  async start(count) {
    for (const project of ['p', 'p']) this.addNamespace(project);
    this.replicas = Array.from({ length: count }, () =>
      new Replica(this).start(this.scenario.generations[0]),
    );
    await this.timeline.runFor(200);
  }

  async run() {
    const { random, scenario, timeline } = this;
    await this.start(scenario.isLocal ? 1 : 2 + random.below(2));
    let at = 0;
    for (let action = 0; action < ACTIONS; action++) {
      at += random.chance(0.6) ? 0 : random.below(3 * this.pace);
      timeline.after(at, () => (random.chance(0.25) ? this.injectFault() : this.act()));
    }
    // A last burst meets what the faults have left: holds that run out, grants that are reclaimed, replicas that wake.
    at += random.pick([0, 6000, 13_000, 41_000, 45_000]);
    for (let action = 0; action < 6; action++) timeline.after(at, () => this.act());
    await timeline.runFor(at + 5000);
    // Collecting garbage less often from here on only saves the simulation time.
    this.collectEvery = 6000;
    await timeline.runFor(45_000);
    if (Object.keys(this.defect).length > 0) return this.problems;
    this.isCalm = true;
    this.announceLedger();
    await timeline.runFor(90_000);
    await this.checkFreed();
    return this.problems;
  }

  newId() {
    return `id${this.ids++}`;
  }

  latency() {
    return this.happens('slow call', 0.03) ? this.random.below(1500) : this.random.below(8);
  }

  happens(what, probability) {
    return !this.isCalm && this.random.chance(probability) && this.note(what);
  }

  writeLedger(contents, version) {
    const before = this.cluster.ledger?.grants ?? [];
    const result = this.cluster.writeLedger(contents, version);
    if (result === 'conflict') return this.note('conflict') && result;
    this.note('write');
    const { grants, marks } = this.cluster.ledger;
    if (marks.size > 0) this.note('recall');
    const isGone = ({ owner }) => this.deadOwners.has(owner) && !grants.some((one) => one.owner === owner);
    if (before.some(isGone)) this.note('reclaim');
    this.announceLedger();
    return result;
  }

  giveTurn(id) {
    this.note('turn');
    this.cluster.giveTurn(id);
    this.announceLedger();
    return this.cluster.ledger;
  }

  /** The newcomer lists the Leases as it starts. The others learn of it by a watch, which may be very late. */
  replace(index, isOld = this.replicas[index].isOld) {
    const gone = this.replicas[index];
    gone.kill();
    this.deadOwners.add(gone.ledger.accounts.own.owner);
    const newcomer = (this.replicas[index] = new Replica(this, isOld).start(gone.generation));
    const look = (replica) => (replica.seesOldRelease = this.replicas.some((one) => one.isOld));
    look(newcomer);
    for (const replica of this.replicas)
      replica.clock.after(this.happens('late Lease', 0.3) ? 8000 : this.latency(), () => look(replica));
  }

  /** The watch of the ledger may miss versions, but delivers the last one in the end. */
  private announceLedger() {
    const { ledger } = this.cluster;
    for (const replica of this.replicas.filter(() => ledger && !this.happens('missed ledger', 0.4)))
      replica.clock.after(this.latency() + replica.distance, () => replica.observe(ledger));
  }

  private note(what) {
    this.seen.set(what, (this.seen.get(what) ?? 0) + 1);
    return true;
  }

  addNamespace(project) {
    const metadata = { name: this.newId(), uid: this.newId(), labels: { project } };
    this.cluster.store({ apiVersion: 'v1', kind: 'Namespace', metadata });
    return metadata.name;
  }

  private injectFault() {
    const { random, scenario } = this;
    const index = random.below(this.replicas.length);
    const replica = this.replicas[index];
    const duration = random.pick([300, 3000, 12_000, 40_000]);
    const watch = random.pick(replica.watches);
    const faults = {
      stall: () => watch.stall(duration),
      relist: () => watch.relist(),
      'wider store': () => replica.widen(),
      'new max': () => replica.load(random.pick(scenario.generations)),
      pause: () => replica.pause(duration),
      suspend: () => replica.suspend(duration),
      // Local holds die with their replica, and promise nothing else.
      crash: () => scenario.isLocal || this.replace(index),
      // The first release can't reclaim a grant. With only that left after a crash, it takes an operator.
      'other release': () => index === 0 || this.replace(index, !replica.isOld),
    };
    const name = random.pick(['stall', 'stall', 'stall', ...Object.keys(faults)]);
    this.note(name);
    faults[name]();
  }

  private act() {
    const { random, cluster, scenario } = this;
    const existing = random.pick(cluster.all(scenario.kind));
    const roll = random.next();
    if (existing && roll < 0.15) cluster.store(existing, true);
    else if (existing && roll < 0.25) cluster.store(scenario.drift(existing));
    else if (existing && roll < 0.6 && scenario.isUpdated && !isExcepted(existing))
      this.write({ ...existing, spec: scenario.make(random).spec }, existing);
    else this.write(this.fresh(random.pick(NAMES)));
  }

  private fresh(name) {
    const { random, scenario } = this;
    if (scenario.addsNamespaces && this.happens('new namespace', 0.3))
      this.addNamespace(random.pick([...'ppq']));
    const namespace = random.pick(this.cluster.all('Namespace').slice(-2)).metadata.name;
    return { ...scenario.make(random), metadata: { namespace, name, uid: this.newId() } };
  }

  /** The API server's handling of one write, which like the real one is admitted again after a conflict. */
  private write(object, oldObject, startedAt = this.timeline.now()) {
    const { random, timeline } = this;
    const replica = random.pick(this.replicas);
    const calledAt = timeline.now();
    const request = parseRequest({ operation: oldObject ? 'UPDATE' : 'CREATE', object, oldObject });
    replica.clock.after(this.latency(), async () => {
      const { max } = replica.generation;
      const spent = new Set(replica.ledger.accounts.own.spent.holds.keys());
      const { allowed, errors } = await replica.engine.validate(request);
      if ([...replica.ledger.accounts.own.spent.holds.keys()].some((id) => !spent.has(id)))
        this.note('spent');
      for (const { reason, message } of errors) {
        if (reason !== 'unavailable') this.problems.push(`an error: ${message}`);
        if (message.startsWith('too many writes')) this.note('hold cap');
      }
      if (!allowed) return void this.note(errors.length > 0 ? 'unavailable' : 'denied');
      if (timeline.now() - calledAt > WEBHOOK_TIMEOUT_MS || this.happens('refused later', 0.1)) return;

      const earlier = this.admissions.get(object.metadata.uid);
      this.admissions.set(object.metadata.uid, { max: Math.max(max, earlier?.max ?? 0), at: timeline.now() });
      const left = startedAt + WRITE_DEADLINE_MS - timeline.now();
      const delay = this.happens('stored late', 0.1)
        ? random.pick([left, random.below(left)])
        : this.latency();
      if (left >= 0 && delay <= left) timeline.after(delay, () => this.commit(object, oldObject, startedAt));
    });
  }

  private commit(object, oldObject, startedAt) {
    const current = this.cluster.current(object);
    if (current !== oldObject) {
      if (oldObject && current?.metadata.uid === object.metadata.uid && this.note('update retried'))
        this.write({ ...current, spec: object.spec }, current, startedAt);
      return;
    }
    this.note(isExcepted(object) ? 'excepted' : oldObject ? 'updated' : 'created');
    const admission = ({ metadata }) => this.admissions.get(metadata.uid);
    // An excepted write binds only the requests that came after it.
    const others = this.othersThan(object).filter(
      (other) => !isExcepted(other) || admission(other).at < startedAt,
    );
    const maxFor = (members) => Math.max(...members.map((member) => admission(member).max));
    const isJudged = !isExcepted(object) && !(oldObject && this.scenario.addsNothing?.(oldObject, object));
    if (isJudged && this.scenario.breaks(object, others, maxFor, this, oldObject))
      this.problems.push(`overshoot by ${keyOf(object)} at ${this.timeline.now()} ms`);
    this.cluster.store(object);
  }

  private othersThan(object) {
    return this.cluster.all(this.scenario.kind).filter((other) => keyOf(other) !== keyOf(object));
  }

  /** Once all is quiet nothing is held, and each replica admits exactly what there is room for. */
  private async checkFreed() {
    const held = (this.cluster.ledger?.holds.length ?? 0) + this.replicas[0].ledger.outstanding;
    if (held > 0) this.problems.push(`${held} holds are left`);
    if (this.cluster.ledger?.format === 2) this.problems.push('grants or marks are left');
    for (const replica of [...this.replicas, ...this.replicas]) {
      const object = this.fresh(this.newId());
      const hasRoom = !this.scenario.breaks(
        object,
        this.othersThan(object),
        () => replica.generation.max,
        this,
      );
      let verdict;
      void replica.engine
        .validate(parseRequest({ operation: 'CREATE', object }))
        .then((given) => (verdict = given));
      await this.timeline.runFor(300);
      if (verdict?.allowed !== hasRoom)
        this.problems.push(`room: ${hasRoom}, but ${JSON.stringify(verdict)}`);
      if (verdict?.allowed) this.cluster.store(object);
      await this.timeline.runFor(50);
    }
  }
}

const isExcepted = (object) => object.metadata.name.startsWith('vip-');
