import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { conditionOf } from './admissions.js';
import { NAMESPACE } from './chart.js';
import { eventually } from './eventually.js';
import { namespace } from './fixtures/objects.js';
import { SERVICE_ACCOUNT } from './installation.js';
import { useControlPlane } from './plane/cluster.js';
import { ok } from './plane/raw-api.js';
import { gatePolicy } from './policies.js';
import { startTallygate, type Tallygate, type TallygateOptions } from './tallygate.js';

export const GENERATED_BY = 'tallygate.dev/generated-by';
export const GENERATED = 'tallygate.dev/generated';

const GENERATABLE = [
  { apiGroups: [''], resources: ['configmaps', 'secrets', 'persistentvolumeclaims', 'services'] },
  { apiGroups: ['policy'], resources: ['poddisruptionbudgets'] },
  { apiGroups: ['batch'], resources: ['jobs'] },
  { apiGroups: ['networking.k8s.io'], resources: ['networkpolicies'] },
  { apiGroups: ['rbac.authorization.k8s.io'], resources: ['rolebindings', 'roles'] },
];

export const named = (apiVersion: string, kind: string, namespace: string, name: string) => ({
  apiVersion,
  kind,
  metadata: { name, ...(namespace && { namespace }) },
});

/** Its rule `r` makes `object` in each namespace whose name starts with the policy's. */
export const forNamespaces = (name: string, object: object, options: object = {}, match: object = {}) =>
  gatePolicy(name, {
    match: { kinds: ['Namespace'], names: [`${name}-*`], ...match },
    rules: [{ name: 'r', generate: { object, ...options } }],
  });

/** The API server's own account of what Tallygate writes. */
function useAuditLog() {
  const directory = mkdtempSync(join(tmpdir(), 'tallygate-audit-log-'));
  const [policy, log] = ['policy.json', 'audit.log'].map((name) => join(directory, name));
  const verbs = ['create', 'update', 'patch', 'delete', 'deletecollection'];
  const rules = [{ level: 'Metadata', users: [SERVICE_ACCOUNT], verbs }];
  beforeAll(() =>
    writeFileSync(
      policy,
      JSON.stringify({
        apiVersion: 'audit.k8s.io/v1',
        kind: 'Policy',
        omitStages: ['RequestReceived'],
        rules,
      }),
    ),
  );
  afterAll(() => rmSync(directory, { recursive: true, force: true }));
  const events = () =>
    readFileSync(log, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ objectRef }) => objectRef && !objectRef.resource.endsWith('reviews'))
      .map(({ verb, objectRef, responseStatus }) => ({ verb, ...objectRef, code: responseStatus?.code }));
  return { events, apiServerArgs: [`--audit-policy-file=${policy}`, `--audit-log-path=${log}`] };
}

/** A control plane with its controllers, and a Tallygate that may generate the usual kinds. */
export function useGeneration({ rbac = {}, ...options }: TallygateOptions & { rbac?: object } = {}) {
  const { events, apiServerArgs } = useAuditLog();
  const plane = useControlPlane({ controllerManager: true, apiServerArgs });
  let tallygate: Tallygate;
  beforeAll(async () => {
    const values = {
      deletionGracePeriod: '1s',
      audit: { interval: '0' },
      rbac: { generate: GENERATABLE, ...rbac },
      ...options.values,
    };
    tallygate = await startTallygate(plane, { ...options, values });
  });
  afterAll(() => tallygate?.stop());

  const isHeartbeat = ({ resource, name = '' }) =>
    resource === 'leases' && !name.startsWith('tallygate-policy-');
  const writes = () => events().filter((event) => !isHeartbeat(event));
  const stored = (target) => ok(plane.api.get(target));
  const policyNamed = (name: string) => stored(named('tallygate.dev/v1alpha1', 'GatePolicy', '', name));

  return {
    plane,
    tallygate: () => tallygate,
    /** Every write by Tallygate so far, but for its replicas' Leases, as `{verb, resource, namespace, name, code}`. */
    writes,
    stored,
    uidOf: async (target) => (await plane.api.get(target)).body.metadata?.uid,
    appears: (target) => eventually(() => stored(target)),
    goes: (target) => eventually(async () => (await plane.api.get(target)).status === 404),
    create: (object) => ok(plane.api.create(object)),
    createNamespace: (name: string, labels?: Record<string, string>) =>
      ok(plane.api.create(namespace(name, { labels }))),
    records: async (policy: string) => {
      const query = { labelSelector: `tallygate.dev/policy=${policy}` };
      return (
        await ok(plane.api.list(named('tallygate.dev/v1alpha1', 'GateRecord', NAMESPACE, ''), { query }))
      ).items;
    },
    logs: (msg: string) =>
      tallygate.replicas.flatMap((replica) => replica.logs()).filter((line) => line.msg === msg),

    async kubectl(args: string[], object?: object) {
      const { code, stderr } = await plane.kubectl(args, { input: object && JSON.stringify(object) });
      expect({ code, stderr: code === 0 ? '' : stderr }).toEqual({ code: 0, stderr: '' });
    },

    /** Waits until a policy's rules stand like this at its present generation, and returns `Reconciled` with them. */
    standing: (name: string, ...rules: object[]) =>
      eventually(async () => {
        const policy = await policyNamed(name);
        const condition = conditionOf(policy, 'Reconciled');
        expect(condition?.observedGeneration).toBe(policy.metadata.generation);
        const none = { made: 0, pending: 0, failed: 0, conflicts: 0, awaitingDeletion: 0, held: 0 };
        expect(policy.status.rules).toMatchObject(rules.map((rule) => ({ ...none, ...rule })));
        return { ...condition, rules: policy.status.rules };
      }),

    /** What Tallygate writes during this many renewals of a Lease, which are the cluster's only clock. */
    async writesWhileIdle(renewals = 2) {
      const heartbeats = () => events().filter(isHeartbeat).length;
      const [before, until] = [writes().length, heartbeats() + renewals * tallygate.replicas.length];
      await eventually(() => heartbeats() >= until);
      return writes().slice(before);
    },
  };
}
