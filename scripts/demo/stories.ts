import { eventually } from '../../test/support/eventually.js';
import { bundled } from '../../test/support/fixtures/bundled.js';
import {
  crashLooping,
  deployment,
  ingress,
  namespace,
  node,
  pod,
  ready,
} from '../../test/support/fixtures/objects.js';
import type { ControlPlane } from '../../test/support/plane/control-plane.js';
import { ok, type Reply } from '../../test/support/plane/raw-api.js';
import type { Tallygate } from '../../test/support/tallygate.js';

const say = (line: string) => console.log(`   ${line}`);
const reasonOf = ({ body }: Reply) => body.message?.replace(/^.*denied the request: /, '') ?? 'admitted';

async function burst({ api }: ControlPlane, tallygate: Tallygate) {
  await tallygate.applyPolicy(bundled('pod-maximums'));
  await ok(api.create(namespace('burst')));
  say(
    `200 pods are created at once, through ${tallygate.replicas.length} replicas, where 10 may be pending.`,
  );
  const replies = await Promise.all(
    Array.from({ length: 200 }, (_, index) => api.create(pod('burst', `pod-${index}`))),
  );
  const denied = replies.filter(({ status }) => status === 403);
  const { items } = await ok(api.list(pod('burst', '')));
  say(`${items.length} admitted, ${denied.length} denied. The next one is told:`);
  await eventually(async () => (await tallygate.metric('tallygate_holds')) === 0);
  say(`  ${reasonOf(await api.create(pod('burst', 'one-more')))}`);
}

async function stolenHost({ api }: ControlPlane, tallygate: Tallygate) {
  await tallygate.applyPolicy(bundled('unique-ingress-hosts'));
  for (const name of ['shop', 'intruder']) await ok(api.create(namespace(name)));
  await ok(api.create(ingress('shop', 'web', ['pay.example.com'])));
  say('The namespace shop has pay.example.com. Another asks for it, and then for a wildcard over it:');
  for (const host of ['pay.example.com', '*.example.com']) {
    say(`  ${reasonOf(await api.create(ingress('intruder', 'web', [host])))}`);
  }
}

async function steering({ api }: ControlPlane, tallygate: Tallygate) {
  await tallygate.applyPolicy(bundled('node-conditions'));
  const sick = node('large-sick', { conditions: { ConditionA: 'False' } });
  const well = node('small-well', {
    conditions: { ConditionA: 'True' },
    capacity: { cpu: '4', memory: '8Gi' },
  });
  await ok(api.create(sick));
  await eventually(async () =>
    Object.keys((await ok(api.get(sick))).metadata.labels).some((key) => key.includes('tallygate')),
  );
  await ok(api.create(well));
  say('The scheduler would prefer the node large-sick, whose ConditionA is False.');

  const web = (name: string, spec = {}) => pod('default', name, { annotations: { app: 'a' }, spec });
  await ok(api.create(web('steered')));
  const placed = await eventually(async () => (await ok(api.get(web('steered')))).spec.nodeName ?? false);
  say(`A pod annotated app: a lands on ${placed}. One that names the sick node is told:`);
  say(`  ${reasonOf(await api.create(web('pinned', { nodeName: 'large-sick' })))}`);
}

async function breaker({ api }: ControlPlane) {
  const podsOf = async (app: string) =>
    (await ok(api.list(pod('crashing', ''), { query: { labelSelector: `app=${app}` } }))).items;
  const setStatus = ({ metadata }, status) =>
    api.patch(pod('crashing', metadata.name), status, { subresource: 'status' });
  await ok(api.create(namespace('crashing')));
  const web = deployment('crashing', 'web', 3);
  for (const one of [web, deployment('crashing', 'worker', 6)]) await ok(api.create(one));
  const pods = async () => [...(await podsOf('web')), ...(await podsOf('worker'))];
  await eventually(async () => (await pods()).length === 9);
  for (const one of await pods()) await ok(setStatus(one, crashLooping()));

  say('The 3 pods of web and the 6 of worker are crashing, where 5 may be. A new pod is told:');
  const reason = await eventually(async () => {
    const said = reasonOf(await api.create(pod('crashing', 'new'), { dryRun: true }));
    return said.includes('has 9 CrashLooping') && said;
  });
  say(`  ${reason}`);
  await ok(
    api.patch(web, { spec: { template: { spec: { containers: [{ name: 'app', image: 'app:mended' }] } } } }),
  );
  await eventually(async () => {
    // There is no kubelet here to start the new pods and to end the old ones.
    const all = await podsOf('web');
    const mended = all.filter(({ spec }) => spec.containers[0].image === 'app:mended');
    for (const one of mended) await setStatus(one, ready());
    for (const { metadata } of all) {
      if (metadata.deletionTimestamp) await api.delete(pod('crashing', metadata.name));
    }
    return mended.length === 3 && all.length === 3;
  });
  say('web gets a mended image, and all 3 of its pods are replaced, while worker keeps the breaker open.');
}

async function usage(plane: ControlPlane) {
  await plane.kubectl([
    'create',
    'rolebinding',
    'view',
    '-n',
    'burst',
    '--clusterrole=view',
    '--user=tenant',
  ]);
  const get = (where: string) => plane.kubectl(['--as=tenant', 'get', 'gateusage', '-n', where]);
  say('A user who has only the role view in the namespace burst runs "kubectl get gateusage":');
  const table = await eventually(async () => {
    const { stdout } = await get('burst');
    return / 10 +10 /.test(stdout) && stdout;
  });
  for (const line of table.trimEnd().split('\n')) say(`  ${line}`);
  say(`In another namespace it gets: ${/^[^:]*/.exec((await get('crashing')).stderr)?.[0]}`);
}

export const STORIES = {
  'A burst stops at exactly the limit': burst,
  'A host has one owner': stolenHost,
  'A pod is steered off a bad node': steering,
  'A breaker lets the fix in': breaker,
  'A tenant sees how full it is': usage,
};
