import { setTimeout as delay } from 'node:timers/promises';
import { eventually } from '../support/eventually.js';
import { pod as podNamed, running } from '../support/fixtures/objects.js';
import type { RawApi, Reply } from '../support/plane/raw-api.js';
import { Random } from '../support/random.js';
import { SEATS, type Model, type Pod } from './model.js';

const PAUSE_MS = 40;
const PAUSE_AFTER_FAILURE_MS = 1000;

export function objectOf({ namespace, name, seat, isForbidden }: Pod) {
  const container = {
    name: 'app',
    image: `registry.example/app:${isForbidden ? 'latest' : 1}`,
    resources: { requests: { cpu: '100m' } },
  };
  return podNamed(namespace, name, { labels: { seat }, spec: { containers: [container] } });
}

/** The rules that a reply cites in a denial; none if it is no denial by the policy. */
export const rulesCited = (reply?: Reply): string[] =>
  reply?.status === 403
    ? [...String(reply.body.message).matchAll(/soak\/(\w+):/g)].map(([, rule]) => rule)
    : [];

/** Repeats a call, through an outage, until it says whether the object is there. */
function definitely(call: () => Promise<Reply>) {
  const answer = async () => {
    const { status } = await call();
    return (status === 200 || status === 404) && status;
  };
  return eventually(answer, { timeoutMs: 180_000, intervalMs: 500 });
}

/** Creates, starts and deletes pods in one namespace, pressing against the limits, and tells the model of each step. */
export async function runTenant(api: RawApi, model: Model, namespace: string, seed: number, end: number) {
  const random = new Random(seed);
  const live: Pod[] = [];

  async function create(name: string) {
    const seat = `seat-${random.below(SEATS)}`;
    const pod = { name, namespace, seat, isForbidden: random.chance(0.05), askedAt: performance.now() };
    model.attempting(pod);
    const reply = await api.create(objectOf(pod)).catch(() => undefined);
    const rules = rulesCited(reply);
    if (rules.length > 0) return model.denied(pod, rules, reply?.body.message);
    if (reply?.status !== 201) {
      await delay(PAUSE_AFTER_FAILURE_MS);
      if ((await definitely(() => api.get(objectOf(pod)))) === 404)
        return model.failed(pod, reply?.body.message);
    }
    model.admitted(pod);
    live.push(pod);
  }

  async function remove() {
    const [pod] = live.splice(random.below(live.length), 1);
    model.deleting(pod);
    await definitely(() => api.delete(objectOf(pod)));
    model.deleted(pod);
  }

  const start = () =>
    api.patch(objectOf(random.pick(live)), running(), { subresource: 'status' }).catch(() => undefined);

  for (let step = 0; performance.now() < end; await delay(PAUSE_MS)) {
    if (live.length === 0 || random.chance(0.55)) await create(`${namespace}-${step++}`);
    else await (random.chance(0.7) ? remove() : start());
  }
}
