import { gatePolicy } from '../support/policies.js';

export const NAMESPACES = Array.from({ length: 8 }, (_, index) => `tenant-${index}`);
export const projectOf = (namespace: string) => `project-${NAMESPACES.indexOf(namespace) % 2}`;
export const PROJECT_MAX = 30;
export const SEATS = 200;
export const RULES = ['namespace', 'project', 'seat', 'image'];

const versionWith = (max: number, ...more: object[]) => ({
  max,
  policy: gatePolicy('soak', {
    match: { kinds: ['Pod'], operations: ['CREATE'] },
    rules: [
      { name: 'namespace', limit: { per: ['namespace'], max } },
      { name: 'project', limit: { per: ['namespaceObject.metadata.labels.project'], max: PROJECT_MAX } },
      { name: 'running', limit: { podStates: ['Running'], per: ['namespace'], max: 1000 } },
      { name: 'seat', unique: { keys: ['object.metadata.labels.seat'] } },
      { name: 'image', require: [{ none: 'containers[*].image', endsWith: ':latest' }] },
      ...more,
    ],
  }),
});

const extra = (name: string, limit: object) => ({ name, limit: { ...limit, max: 1e6 } });

/** From one to the next, a maximum changes, an index is built or dropped, or a watch starts or stops. */
export const POLICY_VERSIONS = [
  versionWith(10),
  versionWith(7),
  versionWith(10, extra('cpu', { sum: 'containers[*].resources.requests.cpu' })),
  versionWith(8, extra('services', { of: { kinds: ['Service'] } })),
];

export interface Pod {
  name: string;
  namespace: string;
  seat: string;
  isForbidden: boolean;
  /** When its creation was asked for. */
  askedAt: number;
}

interface Life {
  pod: Pod;
  /** Its creation was acknowledged, and its deletion has not been asked for. */
  isCertain: boolean;
  /** Absent while it may exist. */
  end?: { at: number; lingersMs: number };
}

/** How far a watch may lag, and how long a hold outlives a write that was never stored. Both with room to spare. */
const LAG_MS = 1000;
const HOLD_MS = 60_000;
/** After a restart, a watch that has not caught up yet is trusted for a while. */
const RECOVERY_MS = 20_000;
const REMEMBERED_MS = 120_000;

/**
 * What the tenants know of the cluster, from their own requests alone. It brackets every count: an admission is
 * wrong if even the pods that certainly exist break a rule, and a denial if even all that may still count do not.
 */
export class Model {
  readonly wrongVerdicts: string[] = [];
  readonly counts: Record<string, number> = {};
  private readonly lives = new Map<string, Life>();
  private maximums: { max: number; until: number }[];
  private killedAt = 0;
  private recoveredAt = 0;

  constructor(max: number) {
    this.maximums = [{ max, until: Infinity }];
  }

  tally(what: string) {
    return (this.counts[what] = (this.counts[what] ?? 0) + 1);
  }

  summary() {
    return Object.entries(this.counts)
      .map(([what, count]) => `${what}: ${count}`)
      .join(', ');
  }

  /** A run in which something never happened proves nothing about it. */
  untested(...more: string[]) {
    const expected = [
      'admitted',
      'policy edits',
      'API server restarts',
      ...more,
      ...RULES.map((rule) => `denied by ${rule}`),
    ];
    return expected.filter((what) => !this.counts[what]).map((what) => `Never seen: ${what}`);
  }

  /** Either maximum may be in force until `apply` resolves. */
  async editing(max: number, apply: () => Promise<unknown>) {
    const previous = this.maximums[this.maximums.length - 1];
    this.maximums = [...this.maximums.slice(-50), { max, until: Infinity }];
    await apply();
    previous.until = performance.now();
  }

  async restarting(restart: () => Promise<unknown>) {
    [this.killedAt, this.recoveredAt] = [performance.now(), Infinity];
    await restart();
    this.recoveredAt = performance.now() + RECOVERY_MS;
  }

  attempting(pod: Pod) {
    for (const [name, { end }] of this.lives)
      if (end && end.at < performance.now() - REMEMBERED_MS) this.lives.delete(name);
    this.lives.set(pod.name, { pod, isCertain: false });
  }

  admitted(pod: Pod) {
    this.tally('admitted');
    const others = this.others(pod, ({ isCertain }) => isCertain);
    const broken = brokenRules(pod, others, Math.max(...this.maximumsSince(pod.askedAt)));
    if (broken.length > 0) this.wrongVerdicts.push(`${pod.name} was admitted against ${broken.join(', ')}`);
    this.lives.set(pod.name, { pod, isCertain: true });
  }

  denied(pod: Pod, rules: string[], message: string) {
    const { askedAt } = pod;
    const stillCounts = ({ end }: Life) =>
      !end ||
      askedAt < end.at + end.lingersMs ||
      (askedAt < this.recoveredAt && end.at > this.killedAt - LAG_MS);
    const others = this.others(pod, stillCounts);
    const possible = brokenRules(pod, others, Math.min(...this.maximumsSince(askedAt)));
    for (const rule of rules) this.tally(`denied by ${rule}`);
    if (rules.some((rule) => !possible.includes(rule)))
      this.wrongVerdicts.push(`${pod.name} was denied: ${message}`);
    this.ended(pod, 0);
  }

  /** The request failed and nothing was stored, though it may have taken a hold. */
  failed(pod: Pod, message?: string) {
    this.unanswered(pod.name, message);
    this.ended(pod, HOLD_MS);
  }

  unanswered(what: string, message = 'no answer') {
    this.tally('failed');
    if (performance.now() > this.recoveredAt)
      this.wrongVerdicts.push(`${what} failed with no restart to explain it: ${message}`);
  }

  deleting(pod: Pod) {
    this.lives.set(pod.name, { pod, isCertain: false });
  }

  deleted(pod: Pod) {
    // If it came and went while the watches were down, nothing tells its hold from that of a write on its way.
    const mayBeUnseen = pod.askedAt > this.killedAt - LAG_MS && performance.now() < this.recoveredAt;
    this.ended(pod, mayBeUnseen ? HOLD_MS : LAG_MS);
  }

  private ended(pod: Pod, lingersMs: number) {
    this.lives.set(pod.name, { pod, isCertain: false, end: { at: performance.now(), lingersMs } });
  }

  private others({ name }: Pod, counts: (life: Life) => boolean) {
    return [...this.lives.values()]
      .filter((life) => life.pod.name !== name && counts(life))
      .map(({ pod }) => pod);
  }

  private maximumsSince(time: number) {
    return this.maximums.filter(({ until }) => until >= time).map(({ max }) => max);
  }
}

function brokenRules(pod: Pod, others: Pod[], max: number) {
  const breaks = {
    namespace: others.filter(({ namespace }) => namespace === pod.namespace).length >= max,
    project:
      others.filter(({ namespace }) => projectOf(namespace) === projectOf(pod.namespace)).length >=
      PROJECT_MAX,
    seat: others.some(({ seat }) => seat === pod.seat),
    image: pod.isForbidden,
  };
  return RULES.filter((rule) => breaks[rule]);
}
