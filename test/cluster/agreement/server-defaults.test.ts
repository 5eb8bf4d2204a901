import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { serverDefaultsOf } from '../../../src/engine/static-engine.js';
import { templateView } from '../../../src/engine/template-view.js';
import { Subject } from '../../../src/expression/scope.js';
import { loadGate } from '../../../src/index.js';
import { canonicalQuantity } from '../../../src/k8s/api-server/canonical-quantity.js';
import { builtinCatalog } from '../../../src/k8s/builtins.js';
import { kindOf } from '../../../src/k8s/kinds.js';
import { times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import {
  generateManifest,
  PLUGIN_INPUTS,
  SURROUNDED,
  WIDGETS,
} from '../../support/fixtures/generated-manifests.js';
import { namespace, node, pod } from '../../support/fixtures/objects.js';
import { startRecordingWebhook } from '../../support/network/recording-webhook.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { Random } from '../../support/random.js';

const SEED = Number(process.env.TALLYGATE_TEST_SEED ?? 1);
const INVENTORY = [...PLUGIN_INPUTS, WIDGETS];

/** Fields whose values only a server can assign, as the manual lists them. */
const ASSIGNED = [
  'uid',
  'creationTimestamp',
  'managedFields',
  'lastTransitionTime',
  'ipFamilies',
  'nodePort',
];
const STAND_INS = /controller-uid$|hash$/;

function comparable(object) {
  const text = JSON.stringify(object, (key, value) => {
    if (ASSIGNED.includes(key) || (key.startsWith('clusterIP') && String(value) !== 'None')) return undefined;
    return STAND_INS.test(key) ? 'assigned' : (value ?? undefined);
  });
  return JSON.parse(text.replace(/kube-api-access-\w{5}/g, 'kube-api-access-'));
}

/** A controller also chooses its pod's name and owner, the order of its volumes, and a DaemonSet's node. */
function comparablePod(given, kind: string) {
  const { metadata, spec, status } = comparable(given);
  const { labels, annotations, finalizers } = metadata;
  spec.volumes.sort((left, right) => left.name.localeCompare(right.name));
  if (kind === 'DaemonSet') spec.affinity = { ...spec.affinity, nodeAffinity: undefined };
  return { labels, annotations, finalizers, spec, status };
}

describeCluster('what a webhook behind the real API server receives', () => {
  const plane = useControlPlane({ controllerManager: true });
  const serverDefaults = serverDefaultsOf(INVENTORY, builtinCatalog);
  let webhook: Awaited<ReturnType<typeof startRecordingWebhook>>;
  let gate: Awaited<ReturnType<typeof loadGate>>;
  let minor: number;

  beforeAll(async () => {
    minor = Number((await ok(plane.api.request('GET', '/version'))).minor);
    const labels = { disk: 'fast', sandbox: 'true' };
    for (const object of [namespace('bare'), namespace(SURROUNDED), ...INVENTORY])
      await ok(plane.api.create(object));
    await ok(
      plane.api.patch(await ok(plane.api.create(node('only', { labels }))), { spec: { taints: null } }),
    );
    await eventually(() => ok(plane.api.create(pod('bare', 'first'), { dryRun: true })));
    await eventually(() => ok(plane.api.create(pod(SURROUNDED, 'first'), { dryRun: true })));
    await eventually(() => ok(plane.api.list({ apiVersion: 'example.com/v1', kind: 'Widget' })));
    webhook = await startRecordingWebhook(plane);
    const anything = gatePolicy(
      'anything',
      `{match: {kinds: [Pod]}, rules: [{name: r, require: [{cel: "true"}]}]}`,
    );
    gate = await loadGate({ policies: [anything], inventory: INVENTORY, serverDefaults: true });
  });
  afterAll(() => webhook.stop());

  const sent = (phase: string, { kind, metadata }) =>
    webhook.received[phase].findLast((one) => one.kind === kind && one.metadata.name === metadata.name);

  test.each(
    Object.entries({
      ...{
        Pod: 200,
        Deployment: 25,
        ReplicaSet: 10,
        DaemonSet: 15,
        StatefulSet: 25,
        ReplicationController: 10,
      },
      ...{
        Job: 20,
        CronJob: 10,
        Service: 60,
        Secret: 25,
        Ingress: 20,
        PersistentVolumeClaim: 25,
        ConfigMap: 10,
      },
      ...{
        Namespace: 1,
        NetworkPolicy: 20,
        RoleBinding: 6,
        HorizontalPodAutoscaler: 12,
        PodDisruptionBudget: 1,
      },
      Widget: 15,
    }),
  )('%s: is what %i generated manifests are judged as, in both phases', async (kind, count) => {
    const random = new Random(SEED);
    for (const manifest of times(count, (at) => generateManifest(random, kind, `m${at}`, minor))) {
      await ok(plane.api.create(manifest, { dryRun: true }));
      const { request, validated, object } = await gate.check(manifest);
      expect(comparable(serverDefaults.received(request.object))).toEqual(
        comparable(sent('Mutating', manifest)),
      );
      expect(comparable(validated)).toEqual(comparable(sent('Validating', manifest)));
      expect(object).toBe(request.object);
    }
  });

  test.each(['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job', 'ReplicationController'])(
    "%s: its controller's pod is what its template is judged as",
    async (kind) => {
      const random = new Random(SEED);
      const manifests = times(6, (at) =>
        generateManifest(random, kind, `${kind.toLowerCase()}-${at}`, minor),
      );
      for (const manifest of manifests) await ok(plane.api.create(manifest));
      for (const manifest of manifests) {
        const made = await eventually(
          () =>
            webhook.received.Validating.find(
              (one) => one.kind === 'Pod' && one.metadata.labels?.app === manifest.metadata.name,
            ) ?? false,
        );
        const subject = new Subject({ object: sent('Validating', manifest) }, { listers: serverDefaults });
        const view = templateView(
          { kind: kindOf(manifest), operation: 'CREATE', subject },
          (one) => one.subject.object,
        );
        expect(comparablePod(view.subject.object, kind)).toEqual(comparablePod(made, kind));
      }
    },
  );

  test('quantities are printed alike', async () => {
    const random = new Random(SEED);
    const digits = (most: number) =>
      times(random.below(most + 1), () => random.pick([...'000124589'])).join('');
    const suffixes = ['', '', 'n', 'u', 'm', 'k', 'M', 'G', 'Ki', 'Mi', 'Gi', 'e3', 'E-2', 'e-6', 'e+1'];
    const texts = times(
      600,
      () =>
        `${random.pick(['', '', '+'])}${digits(4) || '1'}${random.pick(['', `.${digits(4)}`])}${random.pick(suffixes)}`,
    );
    const volumes = texts.map((sizeLimit, at) => ({ name: `v${at}`, emptyDir: { sizeLimit } }));
    const stored = await ok(plane.api.create(pod('bare', 'sizes', { spec: { volumes } }), { dryRun: true }));
    expect(texts.map((text) => `${text} is ${canonicalQuantity(text, false)}`)).toEqual(
      texts.map((text, at) => `${text} is ${stored.spec.volumes[at].emptyDir.sizeLimit}`),
    );
  });
});
