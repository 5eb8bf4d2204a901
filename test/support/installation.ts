import { readdirSync, readFileSync } from 'node:fs';
import { NAMESPACE, parseObjects, projectPath, renderChart } from './chart.js';
import { eventually } from './eventually.js';
import { namespace } from './fixtures/objects.js';
import type { ControlPlane } from './plane/control-plane.js';
import { ok } from './plane/raw-api.js';

const RBAC = 'rbac.authorization.k8s.io/v1';
export const AGGREGATED = { 'tallygate.dev/aggregate-to-reader': 'true' };
export const SERVICE_ACCOUNT = `system:serviceaccount:${NAMESPACE}:tallygate`;

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
}

export async function installCrds(plane: ControlPlane) {
  const crds = readdirSync(projectPath('manifests/crds')).flatMap((name) =>
    parseObjects(readFileSync(projectPath(`manifests/crds/${name}`), 'utf8')),
  );
  await Promise.all(crds.map((crd) => ok(plane.api.apply(crd))));
  await crdsServed(plane, crds);
}

export async function crdsServed(plane: ControlPlane, crds) {
  for (const { spec } of crds) {
    const apiVersion = `${spec.group}/${spec.versions[0].name}`;
    await eventually(() => ok(plane.api.list({ apiVersion, kind: spec.names.kind })));
  }
}

/** Whether the chart's ServiceAccount may do this: `{verb, group, resource, namespace, name}`. */
export async function isAllowed(plane: ControlPlane, resourceAttributes: object) {
  const spec = { user: SERVICE_ACCOUNT, groups: ['system:authenticated'], resourceAttributes };
  const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };
  return (await ok(plane.api.create(review))).status.allowed as boolean;
}

/** Waits for the authorizer, which learns of roles through a watch. */
export async function rulesInEffect(plane: ControlPlane, rules: PolicyRule[]) {
  for (const { apiGroups, resources, verbs } of rules) {
    const [resource, subresource] = resources[0].split('/');
    await eventually(() => isAllowed(plane, { group: apiGroups[0], resource, subresource, verb: verbs[0] }));
  }
}

/** Fills in the aggregated role as the controller manager does, on a control plane that runs without one. */
export async function aggregateReader(plane: ControlPlane) {
  const query = { labelSelector: Object.entries(AGGREGATED)[0].join('=') };
  const { items } = await ok(plane.api.list({ apiVersion: RBAC, kind: 'ClusterRole' }, { query }));
  const rules = items.flatMap((role) => role.rules ?? []);
  if (plane.pidOf('kube-controller-manager') === undefined) {
    const role = { apiVersion: RBAC, kind: 'ClusterRole', metadata: { name: 'tallygate-reader' }, rules };
    await ok(plane.api.apply(role, { query: { fieldManager: 'clusterrole-aggregation-controller' } }));
  }
  await rulesInEffect(plane, rules);
}

/**
 * Applies the CRDs and the rendered chart, and returns the chart's objects. Deployments are left out: with no
 * kubelet, their pods would only get in the way of what a test counts.
 */
export async function applyChart(plane: ControlPlane, values: object = {}) {
  const [objects] = await Promise.all([
    renderChart({ ...values, crds: { install: false } }),
    installCrds(plane),
    ok(plane.api.apply(namespace(NAMESPACE))),
  ]);
  const applied = objects.filter(({ kind }) => kind !== 'Deployment');
  await Promise.all(applied.map((object) => ok(plane.api.apply(object))));
  await aggregateReader(plane);
  await eventually(() => isAllowed(plane, { verb: 'create', resource: 'secrets', namespace: NAMESPACE }));
  await eventually(() =>
    isAllowed(plane, { verb: 'list', group: 'tallygate.dev', resource: 'gatepolicies' }),
  );
  return objects;
}

/** Binds more cluster-wide rules to the ServiceAccount, and returns what takes them away again. */
export async function grant(plane: ControlPlane, rules: PolicyRule[]) {
  const metadata = { generateName: 'tallygate-extra-' };
  const role = await ok(plane.api.create({ apiVersion: RBAC, kind: 'ClusterRole', metadata, rules }));
  const binding = await ok(
    plane.api.create({
      apiVersion: RBAC,
      kind: 'ClusterRoleBinding',
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role.metadata.name },
      subjects: [{ kind: 'ServiceAccount', namespace: NAMESPACE, name: 'tallygate' }],
    }),
  );
  await rulesInEffect(plane, rules);
  return async () => {
    await ok(plane.api.delete(binding));
    await ok(plane.api.delete(role));
  };
}
