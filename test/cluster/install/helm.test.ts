import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { CHART, helm, NAMESPACE, parseObjects, projectPath } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { configMap } from '../../support/fixtures/objects.js';
import { AGGREGATED, crdsServed, rulesInEffect } from '../../support/installation.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const INSTALL_YAML = projectPath('manifests/install.yaml');
const CONFIGURATIONS = 'validatingwebhookconfiguration,mutatingwebhookconfiguration';

const POLICY = `
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata: {name: owners}
spec:
  match: {kinds: [ConfigMap], namespaces: [default]}
  rules:
    - name: owner
      require: [{path: object.metadata.labels.owner, exists: true}]
    - name: seen
      mutate: {merge: {metadata: {labels: {seen: 'yes'}}}}
`;

const ON_EVERYTHING = `
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata: {name: everything}
spec:
  match: {kinds: ['*'], operations: [CREATE, UPDATE, DELETE]}
  rules:
    - name: allowed
      require: [{path: object.metadata.labels.forbidden, exists: false}]
    - name: seen
      match: {operations: [CREATE, UPDATE], names: [seen]}
      mutate: {merge: {metadata: {labels: {seen: 'yes'}}}}
`;

// Each test goes on from where the last one left the cluster.
describeCluster('an installation', () => {
  const plane = useControlPlane({ controllerManager: true });
  let tallygate: Tallygate;
  afterAll(() => tallygate?.stop());

  async function kubectl(...args: string[]) {
    const { code, stdout, stderr } = await plane.kubectl(args);
    if (code !== 0) throw new Error(`kubectl ${args.join(' ')}: ${stderr}${stdout}`);
    return stdout;
  }
  const release = (...args: string[]) =>
    helm([...args, `--namespace=${NAMESPACE}`], { kubeconfig: plane.kubeconfig });
  const write = () => plane.api.create(configMap('default', 'unowned'), { dryRun: true });
  const denies = () => eventually(async () => expect((await write()).body.message).toMatch(/owners\/owner/));
  const admits = () => eventually(() => ok(write()));

  /** Stands in for the kubelet. */
  async function run(manifest: string) {
    const installed = parseObjects(manifest);
    await crdsServed(
      plane,
      installed.filter(({ kind }) => kind === 'CustomResourceDefinition'),
    );
    await rulesInEffect(plane, [{ apiGroups: [''], resources: ['configmaps'], verbs: ['watch'] }]);
    tallygate = await startTallygate(plane, { installed, throughService: true });
  }

  /** What Tallygate and the controller manager have filled in. */
  async function filledIn() {
    const objects = [
      'validatingwebhookconfiguration/tallygate',
      'mutatingwebhookconfiguration/tallygate',
      'secret/tallygate-certs',
      'clusterrole/tallygate-reader',
    ];
    const { items } = JSON.parse(await kubectl('get', ...objects, '-n', NAMESPACE, '-o', 'json'));
    // A generation would rise even if wiped rules were put back before we looked.
    const state = items.map(({ metadata, webhooks, data, rules }) => [
      metadata.generation,
      webhooks ?? data ?? rules,
    ]);
    for (const [, content] of state) expect(Object.keys(content).length).toBeGreaterThan(0);
    return state;
  }

  /** A later release, which changes a CRD and the version label of everything else. */
  function nextChart() {
    const next = join(plane.directory, 'next-chart');
    cpSync(CHART, next, { recursive: true });
    const edit = (path: string, from: RegExp, to: string) =>
      writeFileSync(join(next, path), readFileSync(join(next, path), 'utf8').replace(from, to));
    edit('Chart.yaml', /^appVersion: .*/m, 'appVersion: 99.0.0');
    edit('definitions/gateledgers.yaml', /^ {2}names:$/m, '$&\n    shortNames: [upgraded]');
    return next;
  }

  async function expectOnlyPoliciesLeft() {
    await admits();
    const kinds = `${CONFIGURATIONS},clusterrole,clusterrolebinding,flowschema,prioritylevelconfiguration,deployment,service`;
    expect(await kubectl('get', kinds, '-A', '-o', 'name')).not.toContain('tallygate');
    expect(await kubectl('get', 'gatepolicies', '-o', 'name')).toContain('owners');
  }

  describe('by Helm', () => {
    test('enforces a policy', async () => {
      await release('install', 'tallygate', CHART, '--create-namespace');
      await run(await release('get', 'manifest', 'tallygate'));
      await tallygate.applyPolicy(POLICY);
      expect((await write()).status).toBe(403);
    });

    test('upgrades its CRDs, and leaves the rules, the caBundle and the certificates alone', async () => {
      const before = await filledIn();
      const next = nextChart();

      await release('upgrade', 'tallygate', next, '--set=replicas=3');

      expect(
        await kubectl('get', 'crd', 'gateledgers.tallygate.dev', '-o', 'jsonpath={.spec.names}'),
      ).toContain('upgraded');
      expect(await filledIn()).toEqual(before);
      await release('rollback', 'tallygate');
      expect(await filledIn()).toEqual(before);
    });

    test('is switched off by deleting its configurations, and on again by an upgrade', async () => {
      await kubectl('delete', CONFIGURATIONS, 'tallygate');
      await admits();
      await tallygate.waitForCondition('owners', 'Enforced', 'False');
      await ok(write());

      await release('upgrade', 'tallygate', CHART);
      await denies();
    });

    test('uninstalls while the webhook is down, and keeps the policies', async () => {
      await tallygate.stop();
      expect((await write()).body.message).toMatch(/failed calling webhook/);
      await release('uninstall', 'tallygate');
      await expectOnlyPoliciesLeft();
    });
  });

  describe.each(['helm', 'helm3'])(
    'by %s, while the webhook is down under a policy on every kind',
    (program) => {
      // Not of system:masters, so that RBAC decides what it may do.
      const operate = (...args: string[]) =>
        helm([...args, `--namespace=${NAMESPACE}`], { program, kubeconfig: plane.user(program).kubeconfig });
      const container = async () =>
        JSON.parse(await kubectl('get', 'deployment/tallygate', '-n', NAMESPACE, '-o', 'json')).spec.template
          .spec.containers[0];

      beforeAll(async () => {
        await kubectl(
          'create',
          'clusterrolebinding',
          program,
          '--clusterrole=cluster-admin',
          `--user=${program}`,
        );
        await eventually(() => operate('list'));
        await operate('install', 'tallygate', CHART);
        await run(await operate('get', 'manifest', 'tallygate'));
        await tallygate.applyPolicy(ON_EVERYTHING);
        await tallygate.stop();
      });
      afterAll(() => kubectl('delete', 'gatepolicy', 'everything'));

      test('takes more memory, a new release and a new permission, and rolls back', async () => {
        await operate('upgrade', 'tallygate', CHART, '--set=resources.limits.memory=1.5Gi');
        expect((await container()).resources.limits.memory).toBe('1536Mi');

        const read = { apiGroups: ['example.com'], resources: [`${program}s`] };
        await operate('upgrade', 'tallygate', nextChart(), `--set-json=rbac.read=${JSON.stringify([read])}`);
        await rulesInEffect(plane, [{ ...read, verbs: ['watch'] }]);
        await eventually(async () =>
          expect(await kubectl('get', 'pods', '-n', NAMESPACE, '-o', 'yaml')).toContain('tallygate:99.0.0'),
        );

        await operate('rollback', 'tallygate', '1');
        expect((await container()).resources.limits.memory).toBe('512Mi');
        await expect(kubectl('label', 'clusterrolebinding', program, 'a=b')).rejects.toThrow(
          'failed calling webhook',
        );
      });

      test('uninstalls', async () => {
        await operate('uninstall', 'tallygate');
        await expectOnlyPoliciesLeft();
      });
    },
  );

  describe('by kubectl', () => {
    test('enforces the policies that were kept', async () => {
      await kubectl('apply', '-f', INSTALL_YAML);
      await run(readFileSync(INSTALL_YAML, 'utf8'));
      await denies();
    });

    test.each([[[]], [['--server-side']]])(
      'shows no drift, and wipes nothing, when applied again with %j',
      async (flags) => {
        const before = await filledIn();
        await kubectl('apply', ...flags, '-f', INSTALL_YAML);
        expect(await kubectl('diff', ...flags, '-f', INSTALL_YAML)).toBe('');
        expect(await filledIn()).toEqual(before);
      },
    );

    test('may read what a labelled ClusterRole adds', async () => {
      const rules = [{ apiGroups: ['example.com'], resources: ['gadgets'], verbs: ['list'] }];
      const metadata = { name: 'gadgets', labels: AGGREGATED };
      await ok(
        plane.api.create({
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'ClusterRole',
          metadata,
          rules,
        }),
      );
      await rulesInEffect(plane, rules);
    });

    test('is called through its Service, under the certificate for that name', async () => {
      const { webhooks } = JSON.parse(
        await kubectl('get', 'validatingwebhookconfiguration/tallygate', '-o', 'json'),
      );
      for (const { clientConfig } of webhooks) {
        expect(clientConfig.service).toMatchObject({ namespace: NAMESPACE, name: 'tallygate' });
      }
      const created = await ok(plane.api.create(configMap('default', 'owned', { labels: { owner: 'a' } })));
      expect(created.metadata.labels.seen).toBe('yes');
    });

    test('is deleted by label while the webhook is down, and keeps the policies', async () => {
      await tallygate.stop();
      await kubectl('delete', '-f', INSTALL_YAML, '-l', 'app.kubernetes.io/name=tallygate', '--wait=false');
      await expectOnlyPoliciesLeft();
    });
  });
});
