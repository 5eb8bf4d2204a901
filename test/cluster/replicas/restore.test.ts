import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { connect } from '../../../src/kube/connect.js';
import { SECRETS } from '../../../src/kube/resources.js';
import { Reflector } from '../../../src/kube/watch/reflector.js';
import { systemClock } from '../../../src/util/clock.js';
import { silentLogger } from '../../../src/util/logger.js';
import { admissionsOn, labelPolicy, LEDGER, PATIENT, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { bundled } from '../../support/fixtures/bundled.js';
import { configMap, ingress } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { recordingSink } from '../../support/recording-sink.js';
import { startTallygate, type Tallygate } from '../../support/tallygate.js';

const TAKEN = 'denied by unique-ingress-hosts/host';
const PENDING = 'denied by pod-maximums/pending';

describeCluster('etcd is restored from a backup under running replicas', () => {
  const plane = useControlPlane();
  const { addNamespaces, burst, create, podBurst, untilDryRun } = admissionsOn(plane);
  const tenants = times(10, (index) => `tenant-${index}`);
  const sink = recordingSink();
  let tallygate: Tallygate, reflector: Reflector, client;

  const enforced = () =>
    eventually(async () => {
      for (const replica of tallygate.replicas) {
        const { ready, watches } = await replica.configz();
        expect([ready, watches.filter(({ stale }) => stale)]).toEqual([true, []]);
      }
    });

  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT, replicas: 2 });
    await addNamespaces('lost', 'later', ...tenants);
    await tallygate.applyPolicy(bundled('pod-maximums', 'unique-ingress-hosts'));
    expect(await create(ingress('tenant-0', 'revived', ['revived.example.com']))).toBe('admitted');
    const restore = await plane.backUp();
    await enforced();

    await ok(plane.api.delete(ingress('tenant-0', 'revived', [])));
    await untilDryRun(ingress('lost', 'web', ['lost.example.com']), 'admitted');
    expect(await create(ingress('lost', 'web', ['lost.example.com']))).toBe('admitted');
    expect(await podBurst('lost', 10)).toEqual({ admitted: 10 });
    await tallygate.applyPolicy(labelPolicy('later', ['ConfigMap']));
    // Far enough ahead that the tests' own writes never catch up with the lost versions.
    await burst(times(300, (index) => configMap('lost', `filler-${index}`)));

    // On its own, with no Lease or ledger to tell it.
    client = await connect({ kubeconfig: plane.kubeconfig });
    const resource = { ...SECRETS, kind: 'ConfigMap', plural: 'configmaps' };
    const runtime = { client, clock: systemClock, logger: silentLogger };
    reflector = new Reflector({ ...runtime, resource, namespace: 'lost', sink });
    reflector.start();
    await eventually(() => expect(sink.objects.size).toBe(300));

    await restore();
  }, 400_000);
  afterAll(async () => {
    reflector?.stop();
    client?.close();
    await tallygate?.stop();
  });

  test('a key whose owner was lost is free, and one whose owner came back is taken', async () => {
    await untilDryRun(ingress('tenant-1', 'web', ['lost.example.com']), 'admitted');
    await enforced();
    expect(await create(ingress('tenant-1', 'web', ['lost.example.com']))).toBe('admitted');
    expect(await create(ingress('tenant-1', 'thief', ['revived.example.com']))).toBe(TAKEN);
    for (const replica of tallygate.replicas) expect(replica.tail()).not.toContain('"level":"error"');
  });

  test('a new key is given once, and a limit is exact again', async () => {
    expect(await burst(tenants.map((tenant) => ingress(tenant, 'new', ['new.example.com'])))).toEqual({
      admitted: 1,
      [TAKEN]: 9,
    });
    await eventually(async () => expect(await tallygate.metric('tallygate_holds')).toBe(0));
    expect(await create(ingress('lost', 'late', ['new.example.com']))).toBe(TAKEN);
    expect(await podBurst('lost', 25)).toEqual({ admitted: 10, [PENDING]: 15 });
  });

  test('a policy that was lost is out of force, and a new one is enforced', async () => {
    await untilDryRun(configMap('later', 'bare'), 'admitted');
    await tallygate.applyPolicy(labelPolicy('lost', ['ConfigMap']));
    expect(await create(configMap('lost', 'bare'))).toBe('denied by lost/label');
  });

  test('a watch finds out by itself that it is ahead of the cluster', () =>
    eventually(() => expect([sink.keys(), reflector.health().stale]).toEqual([[], false])));

  test('floors that a replica wrote from the lost history are lowered', async () => {
    await eventually(async () => expect((await ok(plane.api.get(LEDGER))).spec.holds).toBe(''));
    const { metadata } = await ok(plane.api.get(LEDGER));
    const lost = String(BigInt(metadata.resourceVersion) + 1_000_000n);
    await ok(plane.api.patch(LEDGER, { spec: { floors: { Pod: lost } } }));
    expect(await podBurst('tenant-2', 12)).toEqual({ admitted: 10, [PENDING]: 2 });
  });
});
