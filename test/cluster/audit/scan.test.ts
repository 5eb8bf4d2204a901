import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { connect } from '../../../src/kube/connect.js';
import { discover } from '../../../src/kube/discovery.js';
import { auditCluster, observed } from '../../support/audits.js';
import { runTallygate } from '../../support/command.js';
import { eventually } from '../../support/eventually.js';
import { sceneObjects, scenePolicies, sceneViolations } from '../../support/fixtures/audit-scene.js';
import { namespace, pod } from '../../support/fixtures/objects.js';
import { installCrds } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';

const requiring = (name, match, path) =>
  gatePolicy(name, { match, rules: [{ name: 'r', require: [{ path, exists: true }] }] });
const needsOwner = (match) => requiring('trial', match, 'object.metadata.labels.owner');

describeCluster('an audit of a cluster', () => {
  // Without the watch cache, compaction alone expires a `continue` token.
  const plane = useControlPlane({ apiServerArgs: ['--watch-cache=false'] });
  let client, catalog, restricted;

  beforeAll(async () => {
    await installCrds(plane);
    for (const object of [...sceneObjects, ...scenePolicies]) await ok(plane.api.create(object));
    client = await connect({ kubeconfig: plane.kubeconfig });
    ({ catalog } = await discover(client));

    restricted = plane.user('restricted');
    const resources = 'pods,namespaces,gatepolicies.tallygate.dev,gateexceptions.tallygate.dev';
    await plane.kubectl(['create', 'clusterrole', 'some', '--verb=list', `--resource=${resources}`]);
    await plane.kubectl(['create', 'clusterrolebinding', 'some', '--clusterrole=some', '--user=restricted']);
    await eventually(() => ok(restricted.api.get('/api/v1/pods')));
  });
  afterAll(() => client.close());

  test('finds what an audit of the same objects in files does, listing only what it needs', async () => {
    const watched = observed(client);
    const { found, gaps } = await auditCluster(scenePolicies, { client: watched.client, catalog });
    expect({ found, gaps }).toEqual({ found: sceneViolations, gaps: [] });
    const workloads = [
      'cronjobs',
      'daemonsets',
      'deployments',
      'jobs',
      'replicasets',
      'replicationcontrollers',
      'statefulsets',
    ];
    // These are needed whole by a rule that also looks at others of their kind.
    const twice = ['configmaps', 'namespaces'];
    expect(watched.lists.map(({ resource }) => resource).sort()).toEqual(
      ['pods', 'nodes', 'ingresses', ...workloads, ...twice, ...twice].sort(),
    );
    expect(watched.writes).toEqual([]);
  });

  test('asks only for metadata when no rule reads more', async () => {
    const watched = observed(client);
    const { found } = await auditCluster([needsOwner({ kinds: ['Pod'] })], {
      client: watched.client,
      catalog,
    });
    expect(found).toEqual(['trial/r Pod a/two', 'trial/r Pod b/three', 'trial/r Pod c/four']);
    expect(watched.lists).toEqual([{ resource: 'pods', metadataOnly: true }]);
  });

  test('"*" reaches every stored kind', async () => {
    const policy = needsOwner({ kinds: ['*'], namespaces: ['b'], scope: 'Namespaced' });
    const { results, gaps } = await auditCluster([policy], { client, catalog });
    expect(gaps).toEqual([]);
    expect(results.map(({ resource }) => resource.kind).sort()).toEqual([
      'ConfigMap',
      'Deployment',
      'Ingress',
      'Pod',
      'ServiceAccount',
    ]);
  });

  test('judges each object once when a version is pinned beside the preferred one', async () => {
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const metadata = { namespace: 'c', name: 'web' };
    const kind = 'HorizontalPodAutoscaler';
    await ok(
      plane.api.create({
        apiVersion: 'autoscaling/v2',
        kind,
        metadata,
        spec: { scaleTargetRef, maxReplicas: 2 },
      }),
    );
    const pinned = requiring('pinned', { kinds: [`${kind}.v1.autoscaling`] }, 'object.metadata.labels.owner');
    const { results } = await auditCluster([pinned, needsOwner({ kinds: [kind] })], { client, catalog });
    expect(results.map(({ policy, resource }) => `${policy} ${resource.apiVersion}`).sort()).toEqual([
      'pinned autoscaling/v1',
      'trial autoscaling/v2',
    ]);
  });

  test('resumes when its continue token expires', async () => {
    const refusals = [];
    const compacting = Object.assign(Object.create(client), {
      async *stream(path, options) {
        if (options.query.continue && refusals.length === 0) {
          await ok(plane.api.patch(pod('c', 'four'), { metadata: { annotations: { touched: 'yes' } } }));
          await plane.compact();
        }
        try {
          yield* client.stream(path, options);
        } catch (error) {
          refusals.push(error.status);
          throw error;
        }
      },
    });
    const { found, gaps, objects } = await auditCluster([needsOwner({ kinds: ['Pod'] })], {
      client: compacting,
      catalog,
      pageSize: 1,
    });
    expect(refusals).toEqual([410]);
    expect({ gaps, objects, found: found.length }).toEqual({ gaps: [], objects: 4, found: 3 });
  });

  test('judges an object in a Namespace that is newer than their list by its real labels', async () => {
    const match = { kinds: ['Secret'], namespaceSelector: { matchLabels: { audited: 'late' } } };
    const late = Object.assign(Object.create(client), {
      async *stream(path, options) {
        if (path.endsWith('/secrets') && !options.query.continue) {
          await ok(plane.api.create(namespace('late', { labels: { audited: 'late' } })));
          await ok(
            plane.api.create({
              apiVersion: 'v1',
              kind: 'Secret',
              metadata: { namespace: 'late', name: 'a' },
            }),
          );
        }
        yield* client.stream(path, options);
      },
    });
    const { found } = await auditCluster([needsOwner(match)], { client: late, catalog });
    await ok(plane.api.delete('/api/v1/namespaces/late/secrets/a'));
    expect(found).toEqual(['trial/r Secret late/a']);
  });

  describe('from the command line', () => {
    async function json(command, kubeconfig, ...args) {
      const { code, stdout, stderr } = await runTallygate([
        command,
        '--kubeconfig',
        kubeconfig,
        '-o',
        'json',
        ...args,
      ]);
      return { code, stderr, ...JSON.parse(stdout) };
    }
    function fileOf(policy) {
      const path = join(plane.directory, 'trial.json');
      writeFileSync(path, JSON.stringify(policy));
      return path;
    }

    test('uses the installed policies', async () => {
      const { code, summary, incomplete } = await json('audit', plane.kubeconfig);
      expect({ code, incomplete }).toEqual({ code: 1, incomplete: [] });
      expect(summary.violations).toBe(sceneViolations.length);
    });

    test('tries a new version of a policy alone, under the installed exceptions', async () => {
      const rules = [{ name: 'owner', require: [{ path: 'object.metadata.labels.owner', exists: true }] }];
      const path = fileOf(gatePolicy('pods', { match: { kinds: ['Pod'] }, rules }));
      const { violations } = await json('audit', plane.kubeconfig, '--policies', path);
      expect(violations.map(({ resource }) => resource.name)).toEqual(['two', 'four']);
    });

    test('a forbidden kind is incomplete, for the rules that judge it and those that look at it', async () => {
      const { code, stderr, violations, incomplete } = await json('audit', restricted.kubeconfig);
      expect(code).toBe(2);
      expect(violations.map(({ rule }) => rule).sort()).toEqual(['count', 'note', 'owner']);
      const reason = `Node can't be listed: forbidden; allow "list" on nodes in the API group ""`;
      expect(incomplete).toContainEqual({ policy: 'pods', rule: 'node', kind: 'Pod', reason });
      expect(incomplete).toContainEqual(
        expect.objectContaining({ rule: 'host', kind: 'Ingress.networking.k8s.io' }),
      );
      expect(stderr).toContain(`incomplete: pods/node: ${reason}`);
    });

    test('usage measures the installed limits, and says which it could not', async () => {
      const groups = [
        { group: 'x', total: 3, max: 2 },
        { group: 'z', total: 1, max: 2 },
      ];
      expect(await json('usage', restricted.kubeconfig)).toMatchObject({
        code: 0,
        limits: [{ rule: 'count', groups }],
      });
      const path = fileOf(
        gatePolicy('maps', { match: { kinds: ['ConfigMap'] }, rules: [{ name: 'r', limit: { max: 1 } }] }),
      );
      expect(await json('usage', restricted.kubeconfig, '--policies', path)).toMatchObject({
        code: 2,
        limits: [{ incomplete: expect.stringContaining('forbidden'), groups: [] }],
      });
    });
  });
});
