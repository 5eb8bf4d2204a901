import { setImmediate as nextTurn } from 'node:timers/promises';
import { WebhookConfigurations } from '../../../src/controllers/registration/webhook-configurations.js';
import { GATE_POLICIES } from '../../../src/kube/resources.js';
import { Restores } from '../../../src/kube/watch/restores.js';
import { Replica } from '../../../src/replica/replica.js';
import { manageWebhookRole } from '../../../src/server/roles.js';
import { Emitter } from '../../../src/util/emitter.js';
import { Metrics } from '../../../src/webhook/metrics.js';
import { gatePolicy } from '../../support/policies.js';
import { Timeline } from '../../support/timeline.js';
import { MemoryApiServer } from './memory-api-server.js';

export const NAMESPACE = 'tallygate-system';
const STEP_MS = 50;
const ENDPOINT = {
  address: { url: 'https://127.0.0.1:8443' },
  caBundle: 'ca',
  token: 'token',
  timeoutSeconds: 5,
  namespace: NAMESPACE,
  exemptNamespaces: [NAMESPACE],
};

/** Work queues and lists yield to the event loop, and must not lose simulated time by that. */
async function settle() {
  do await nextTurn();
  while (process.getActiveResourcesInfo().includes('Immediate'));
}

export const requiringOwner = (name, kind = 'ConfigMap') =>
  gatePolicy(name, {
    match: { kinds: [kind] },
    rules: [{ name: 'r', require: [{ path: 'object.metadata.labels.owner', exists: true }] }],
  });

/** Real replicas and controllers, in this process, around one in-memory API server. Time passes only in `pass`. */
export function memoryCluster() {
  const timeline = new Timeline();
  const server = new MemoryApiServer(timeline);

  async function pass(milliseconds = 0) {
    await settle();
    for (let left = milliseconds; left > 0; left -= STEP_MS) {
      await timeline.runFor(Math.min(left, STEP_MS));
      await settle();
    }
  }

  /** Resolves to how many milliseconds it took. */
  async function until(check, longestMs = 180_000) {
    const startedAt = timeline.monotonic();
    for (await settle(); !check(); await pass(STEP_MS))
      if (timeline.monotonic() - startedAt > longestMs) throw new Error(`It never came true: ${check}`);
    return timeline.monotonic() - startedAt;
  }

  /** What one process has of the world, and the ways in which it can lose that. */
  function processOf(name) {
    const link = {};
    const logs = [];
    const log = (fields, msg) => logs.push({ ...fields, msg });
    const logger = { debug() {}, info: log, warn: log, error: log };
    let overdue: (() => void)[] | undefined;
    const clock = {
      now: timeline.now,
      monotonic: timeline.monotonic,
      after(milliseconds, callback) {
        let isCancelled = false;
        const fire = () => isCancelled || callback();
        timeline.after(milliseconds, () => (overdue ? overdue.push(fire) : fire()));
        return () => void (isCancelled = true);
      },
    };
    function pauseWatches() {
      let resume;
      link.watchesPaused = new Promise((resolve) => (resume = resolve));
      return resume;
    }
    /** As by SIGSTOP. Returns a function that lets it go on. */
    function freeze() {
      const timers = (overdue = []);
      const resume = pauseWatches();
      return () => {
        overdue = undefined;
        for (const fire of timers) fire();
        resume();
      };
    }
    const installation = {
      client: server.connect(name, link),
      restores: new Restores(logger),
      namespace: NAMESPACE,
      exemptNamespaces: [NAMESPACE],
      clock,
      logger,
    };
    return { installation, link, logs, pauseWatches, freeze };
  }

  /** Resolves once it decides. */
  async function start(name, role = 'all') {
    // Replicas are ranked by when they joined.
    await pass(STEP_MS);
    const own = processOf(name);
    const replica = new Replica(own.installation, name, role);
    const configurations = new WebhookConfigurations(own.installation);
    const registrations = manageWebhookRole(own.installation, replica, {
      configurations,
      metrics: new Metrics(() => true),
      deletionGracePeriod: 60_000,
      endpointChanged: new Emitter(),
      endpoint: () => ENDPOINT,
    });
    replica.start();
    configurations.start();
    replica.gate.markListening();
    await until(() => replica.gate.isDeciding);
    return { ...own, replica, registrations, isElected: replica.elections.webhook.isElected };
  }

  const statusOf = (name) => server.get(GATE_POLICIES, '', name)?.status;
  const enforcedOf = (name) => statusOf(name)?.conditions.find(({ type }) => type === 'Enforced');
  /** Creates or edits a policy. */
  const apply = (policy) => server.put(GATE_POLICIES, { ...policy, status: statusOf(policy.metadata.name) });
  async function enforce(policy) {
    const { name, generation } = apply(policy).metadata;
    await until(
      () => enforcedOf(name)?.status === 'True' && enforcedOf(name).observedGeneration === generation,
    );
  }

  return {
    server,
    now: timeline.monotonic,
    pass,
    until,
    processOf,
    start,
    statusOf,
    enforcedOf,
    apply,
    enforce,
  };
}
