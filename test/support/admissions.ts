import { deepStrictEqual, strictEqual } from 'node:assert';
import { randomUUID } from 'node:crypto';
import { NAMESPACE } from './chart.js';
import { eventually } from './eventually.js';
import { namespace, pod } from './fixtures/objects.js';
import type { ControlPlane } from './plane/control-plane.js';
import { ok, RawApi, type Credentials, type Reply } from './plane/raw-api.js';
import { gatePolicy } from './policies.js';
import { parseMetrics, sumOf } from './replica.js';

/** The longest that the API server will wait, so that a loaded machine causes no time-outs. */
export const PATIENT = { webhookTimeoutSeconds: 30 };

const named = (apiVersion: string, kind: string, name: string, namespace?: string) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
});

export const SECRET = named('v1', 'Secret', 'tallygate-certs', NAMESPACE);
export const LEDGER = named('tallygate.dev/v1alpha1', 'GateLedger', 'tallygate', NAMESPACE);
export const VALIDATING = named(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  'tallygate',
);
export const MUTATING = { ...VALIDATING, kind: 'MutatingWebhookConfiguration' };

/** Its rule `label` wants a label on these kinds, in the namespace that has the policy's name. */
export const labelPolicy = (name: string, kinds: string[], label = 'owner', spec: object = {}) =>
  gatePolicy(name, {
    match: { kinds, namespaces: [name] },
    rules: [{ name: 'label', require: [{ path: `object.metadata.labels.${label}`, exists: true }] }],
    ...spec,
  });

/** Its rule `count` limits a kind in the namespace that has the policy's name. */
export const countPolicy = (name: string, kind: string, max: number, spec: object = {}) =>
  gatePolicy(name, {
    match: { kinds: [kind], namespaces: [name] },
    rules: [{ name: 'count', limit: { per: ['namespace'], max } }],
    ...spec,
  });

export const conditionOf = (object, type = 'Enforced') =>
  object.status?.conditions?.find((condition) => condition.type === type);

export const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));

/** `admitted`, `denied by policy/rule` for the first rule named, or else the whole error. */
export function outcomeOf({ status, body }: Reply) {
  if (status < 300) return 'admitted';
  const rule = status === 403 && /denied the request: ([\w-]+\/[\w-]+): /.exec(body.message)?.[1];
  return rule ? `denied by ${rule}` : `${status} ${body.message}`;
}

export function tally(outcomes: string[]) {
  const counts: Record<string, number> = {};
  for (const outcome of outcomes) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return counts;
}

/** What tests of a running Tallygate do to a cluster again and again. */
export function admissionsOn(plane: ControlPlane) {
  const create = async (object) => outcomeOf(await plane.api.create(object));
  const dryRun = async (object) => outcomeOf(await plane.api.create(object, { dryRun: true }));
  const burst = async (objects: object[]) => tally(await Promise.all(objects.map(create)));

  async function secretData() {
    const { data } = await ok(plane.api.get(SECRET));
    return Object.fromEntries(Object.keys(data).map((key) => [key, atob(data[key])]));
  }

  return {
    create,
    dryRun,
    /** Sends them all at once, and counts the outcomes. */
    burst,
    secretData,
    podBurst: (where: string, count: number) => burst(times(count, () => pod(where, randomUUID()))),
    /** A replica that a burst starves looks silent to its peers. Pods that are then told to try again do. */
    async decidedPodBurst(where: string, count: number) {
      const untilDecided = (object) =>
        eventually(
          async () => {
            const outcome = await create(object);
            return !/^429 .*set aside for a replica that does not answer/.test(outcome) && outcome;
          },
          { what: 'a replica to answer' },
        );
      return tally(await Promise.all(times(count, () => untilDecided(pod(where, randomUUID())))));
    },
    podsIn: async (where: string) =>
      (await ok(plane.api.list(pod(where, '')))).items.map((item) => ({
        apiVersion: 'v1',
        kind: 'Pod',
        ...item,
      })),
    addNamespaces: (...names: string[]) =>
      Promise.all(names.map((name) => ok(plane.api.create(namespace(name))))),

    /** Waits for a change that reaches Tallygate through a watch. */
    untilDryRun: (object: object, outcome: string) =>
      eventually(async () => strictEqual(await dryRun(object), outcome)),

    /** Leaves the API server with working connections to every running replica, and to no other. */
    async spreadConnections({ replicas, balancer }) {
      await eventually(() => replicas.every(balancer.routesTo));
      balancer.disconnect();
      await eventually(async () => {
        const outcomes = await Promise.all(times(30, () => dryRun(pod('default', 'warm-up'))));
        deepStrictEqual(tally(outcomes), { admitted: 30 });
      });
    },

    /** Its `format`, and each of its lines. */
    async storedLedger() {
      const { spec } = await ok(plane.api.get(LEDGER));
      return { format: spec.format, lines: spec.holds.split('\n').filter(Boolean) };
    },

    /** Keeps a few clients busy until the function that this returns is called, which counts the outcomes. */
    underLoad(send: (serial: number) => Promise<string>, clients = 3) {
      const outcomes: string[] = [];
      let serial = 0;
      let isOver = false;
      const loops = times(clients, async () => {
        while (!isOver) outcomes.push(await send(serial++).catch(String));
      });
      return async () => {
        isOver = true;
        await Promise.all(loops);
        return tally(outcomes);
      };
    },

    /** How many such requests the API server has served. */
    async requestsServed(labels: Record<string, string>) {
      const lines = (await ok(plane.api.get('/metrics'))).match(/^apiserver_request_total.*/gm);
      return sumOf(parseMetrics(lines.join('\n')), 'apiserver_request_total', labels);
    },

    /** Asks one replica about a CREATE of a core kind, as the API server would, but with no token by default. */
    async askReplica(
      { port }: { port: number },
      object,
      { path = '/validate', ca, ...credentials }: Credentials & { path?: string; ca?: string } = {},
    ) {
      const client = new RawApi(
        `https://127.0.0.1:${port}`,
        ca ?? (await secretData())['ca.crt'],
        credentials,
      );
      const request = {
        uid: randomUUID(),
        operation: 'CREATE',
        kind: { group: '', version: 'v1', kind: object.kind },
        name: object.metadata.name,
        namespace: object.metadata.namespace,
        object: {
          ...object,
          metadata: { ...object.metadata, uid: randomUUID() },
          status: { phase: 'Pending' },
        },
      };
      try {
        const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request };
        return (await ok(client.request('POST', path, review))).response;
      } finally {
        client.disconnect();
      }
    },
  };
}

export async function leaderOf<Replica extends { configz(): Promise<{ leader: boolean }> }>(
  replicas: Replica[],
) {
  return eventually(async () => {
    const states = await Promise.all(replicas.map((replica) => replica.configz()));
    return replicas.find((_, index) => states[index].leader) ?? false;
  });
}
