import { findObject, NAMESPACE, parseObjects } from './chart.js';
import { eventually } from './eventually.js';
import { applyChart, grant, type PolicyRule } from './installation.js';
import { startLoadBalancer } from './network/load-balancer.js';
import { startTcpProxy, type TcpProxy } from './network/tcp-proxy.js';
import type { ControlPlane } from './plane/control-plane.js';
import { ok } from './plane/raw-api.js';
import { spawnReplica, sumOf, type ProcessOptions, type ReplicaProcess } from './replica.js';

export { NAMESPACE };

export interface TallygateOptions {
  /** Helm values, such as `{ rbac: { steering: true } }`. */
  values?: object;
  /** How many to start; 1 by default. */
  replicas?: number;
  /** For every replica, after the Deployment's own, so they win. */
  args?: string[];
  env?: Record<string, string>;
  /** Be called as the Service `tallygate`, made an ExternalName to localhost, instead of by `--url`. */
  throughService?: boolean;
  /** The chart's objects, if the caller has installed them itself. */
  installed?: object[];
}

export interface ReplicaOptions extends ProcessOptions {
  name?: string;
  args?: string[];
  /** Whose arguments to run with. `tallygate-audit` exists under the value `audit.separate`. */
  deployment?: 'tallygate' | 'tallygate-audit';
  /** The objects of another release's chart, which has that Deployment. */
  chart?: object[];
  /** Reach the API server through `replica.proxy`, which can be paused or cut. */
  proxied?: boolean;
  /** Whether to wait until it is ready and, if it is a webhook, gets connections. True by default. */
  ready?: boolean;
}

export type Replica = ReplicaProcess & { proxy?: TcpProxy };

/** Jest's setup has bundled the build, for a quicker start. Outside Jest, replicas run `dist`. */
const bundle = process.env.TALLYGATE_TEST_REPLICA;
const command = bundle ? [process.execPath, bundle] : undefined;

const policyNamed = (name: string) => ({
  apiVersion: 'tallygate.dev/v1alpha1',
  kind: 'GatePolicy',
  metadata: { name },
});

/**
 * Installs the chart and runs real `tallygate serve` processes as its pods would run: under its ServiceAccount,
 * with its arguments and environment, behind a load balancer. Needs `npm run build`.
 */
export async function startTallygate(plane: ControlPlane, options: TallygateOptions = {}) {
  const objects = options.installed ?? (await applyChart(plane, options.values));
  const account = await plane.serviceAccount(NAMESPACE, 'tallygate');
  const balancer = await startLoadBalancer();
  const url = `https://127.0.0.1:${balancer.port}`;
  const started: Replica[] = [];
  const proxies: TcpProxy[] = [];
  const live = () => started.filter((replica) => replica.isRunning());
  let serial = 0;

  async function startReplica(replicaOptions: ReplicaOptions = {}): Promise<Replica> {
    const { deployment = 'tallygate', name = `${deployment}-${serial++}`, ready = true } = replicaOptions;
    const [container] = findObject(replicaOptions.chart ?? objects, 'Deployment', deployment).spec.template
      .spec.containers;
    const proxy = replicaOptions.proxied ? await startTcpProxy(plane, account) : undefined;
    if (proxy) proxies.push(proxy);
    const args = [
      ...container.args,
      `--kubeconfig=${(proxy ?? account).kubeconfig}`,
      ...['--host=127.0.0.1', '--port=0', '--metrics-port=0'],
      options.throughService ? `--service-port=${balancer.port}` : `--url=${url}`,
      ...(options.args ?? []),
      ...(replicaOptions.args ?? []),
    ];
    const podEnv = Object.fromEntries(container.env.map((variable) => [variable.name, variable.value]));
    const env = { ...podEnv, POD_NAME: name, ...options.env, ...replicaOptions.env };
    const replica = { ...(await spawnReplica(name, args, { command, ...replicaOptions, env })), proxy };
    started.push(replica);
    const isWebhook = Boolean(replica.port);
    if (isWebhook) balancer.add(replica);
    void replica.exited.then(() => balancer.remove(replica));
    if (ready) {
      await replica.waitUntil('readiness', isWebhook ? () => balancer.routesTo(replica) : replica.isReady);
    }
    return replica;
  }

  /** Waits until a condition has this status for the object's present generation, and returns the object. */
  async function waitForCondition(target, type: string, status = 'True') {
    const object = typeof target === 'string' ? policyNamed(target) : target;
    try {
      return await eventually(async () => {
        const stored = await ok(plane.api.get(object));
        const condition = stored.status?.conditions?.find((candidate) => candidate.type === type);
        if (condition?.status === status && condition.observedGeneration === stored.metadata.generation) {
          return stored;
        }
        const conditions = JSON.stringify(stored.status?.conditions);
        throw new Error(`${object.metadata.name} is not ${type}=${status}: ${conditions}`);
      });
    } catch (error) {
      throw new Error([error.message, ...started.map(({ tail }) => tail())].join('\n'), { cause: error });
    }
  }

  /**
   * Applies a policy or exception, as an object or as YAML with any number of them. Waits until each is Enforced
   * (an exception: Accepted) at its new generation, and returns the last as stored.
   */
  async function applyPolicy(document: object | string) {
    const documents = typeof document === 'string' ? parseObjects(document) : [document];
    for (const object of documents) await ok(plane.api.apply(object));
    let stored;
    for (const object of documents) {
      stored = await waitForCondition(object, object.kind === 'GatePolicy' ? 'Enforced' : 'Accepted');
    }
    return stored;
  }

  /** Deletes the named policies, or all, and waits until no running replica has them. */
  async function deletePolicies(...names: string[]) {
    const { items } = await ok(plane.api.list(policyNamed('')));
    const doomed: string[] = names.length > 0 ? names : items.map(({ metadata }) => metadata.name);
    for (const name of doomed) await ok(plane.api.delete(policyNamed(name)));
    for (const replica of live()) {
      await eventually(async () =>
        (await replica.configz()).policies.every(({ name }) => !doomed.includes(name)),
      );
    }
  }

  async function stop() {
    await Promise.all(started.map((replica) => replica.kill()));
    await Promise.all([balancer, ...proxies].map((server) => server.stop()));
  }

  try {
    if (options.throughService) await pointServiceAtLocalhost(plane);
    await Promise.all(Array.from({ length: options.replicas ?? 1 }, () => startReplica()));
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    url,
    balancer,
    /** The chart's objects, and the ServiceAccount's `token`, `kubeconfig` and `api`. */
    objects,
    account,
    /** Those still running. */
    get replicas() {
      return live();
    },
    startReplica,
    applyPolicy,
    waitForCondition,
    deletePolicies,
    /** More cluster-wide RBAC. Resolves, once it is in effect, with a function that revokes it. */
    grant: (...rules: PolicyRule[]) => grant(plane, rules),
    /** A metric's sum over the running replicas. */
    async metric(name: string, labels?: Record<string, string>) {
      return sumOf((await Promise.all(live().map((replica) => replica.metrics()))).flat(), name, labels);
    },
    /** Kills every replica. What was installed stays, the webhook configurations too. */
    stop,
  };
}

export type Tallygate = Awaited<ReturnType<typeof startTallygate>>;

function pointServiceAtLocalhost(plane: ControlPlane) {
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: NAMESPACE, name: 'tallygate' },
  };
  return ok(plane.api.patch(service, { spec: { type: 'ExternalName', externalName: 'localhost' } }));
}
