import { eventually } from '../../test/support/eventually.js';
import { bundled } from '../../test/support/fixtures/bundled.js';
import { ingress, namespace, node, pod } from '../../test/support/fixtures/objects.js';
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

export const STORIES = {
  'A burst stops at exactly the limit': burst,
  'A host has one owner': stolenHost,
  'A pod is steered off a bad node': steering,
};
