import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { admissionsOn, PATIENT, SECRET, tally, times } from '../../support/admissions.js';
import { eventually } from '../../support/eventually.js';
import { configMap, pod } from '../../support/fixtures/objects.js';
import { startWatchProxy } from '../../support/network/watch-proxy.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';

const policy = gatePolicy(
  'p',
  `
rules:
  - { name: pods, match: { kinds: [Pod] }, limit: { per: [namespace], max: 3 } }
  - name: keys
    match: { kinds: [ConfigMap], namespaces: [large] }
    require: [{ none: object.data.*, matches: '(?i)(password|secret|token) *[:=] *[a-z0-9]{16,}' }]
`,
);

describeCluster("a request's way in from the API server", () => {
  const plane = useControlPlane();
  const { addNamespaces, askReplica, create, dryRun, podBurst, secretData } = admissionsOn(plane);
  let tallygate, proxy, lagging;

  beforeAll(async () => {
    tallygate = await startTallygate(plane, { values: PATIENT });
    proxy = await startWatchProxy(plane, tallygate.account);
    lagging = await tallygate.startReplica({ args: [`--kubeconfig=${proxy.kubeconfig}`] });
    await tallygate.applyPolicy(policy);
  });
  afterAll(async () => {
    await tallygate?.stop();
    proxy?.stop();
  });

  test('a ConfigMap of 1 MiB is searched', async () => {
    await addNamespaces('large');
    const text = 'password_file: /etc/app/secret \n'.repeat(2 ** 15 - 1);
    const holding = (name, k) => create(configMap('large', name, { data: { k } }));
    expect(await holding('clean', text)).toBe('admitted');
    expect(await holding('leaky', `${text}token=0123456789abcdef`)).toBe('denied by p/keys');
  });

  test('limits stay exact while the token changes under a silent watch, and the old one stops taking holds', async () => {
    let serial = 0;
    async function freshNamespace() {
      const name = `tenant-${serial++}`;
      await addNamespaces(name);
      return name;
    }
    async function admittedOf5(token) {
      const [namespace, path] = [await freshNamespace(), `/validate/${token}/fail`];
      const answers = await Promise.all(
        times(5, (at) => askReplica(lagging, pod(namespace, `p${at}`), { path })),
      );
      return answers.filter(({ allowed }) => allowed).length;
    }
    const [old, token] = [(await secretData()).token, 'n'.repeat(32)];
    const resume = proxy.silence('secrets');
    await ok(plane.api.patch(SECRET, { stringData: { token } }));

    expect([await admittedOf5(token), await admittedOf5(old)]).toEqual([3, 3]);
    const bursts = new Set();
    await eventually(
      async () => {
        const outcomes = await podBurst(await freshNamespace(), 10);
        bursts.add(`${outcomes.admitted} admitted, ${outcomes['denied by p/pods']} denied`);
        return (await admittedOf5(old)) === 5;
      },
      { intervalMs: 1000 },
    );
    expect([...bursts]).toEqual(['3 admitted, 7 denied']);
    resume();
  });

  test("no request fails when a replica leaves with the API server's spare connections", async () => {
    const burst = async () => tally(await Promise.all(times(40, () => dryRun(pod('default', 'p')))));
    tallygate.balancer.disconnect();
    await eventually(async () => expect(await burst()).toEqual({ admitted: 40 }));
    const stopped = lagging.stop();
    while (lagging.isRunning()) expect(await burst()).toEqual({ admitted: 40 });
    await stopped;
  });
});
