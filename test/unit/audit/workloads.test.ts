import { expect, test } from '@jest/globals';
import { auditObjects } from '../../support/audits.js';
import { gateException, gatePolicy } from '../../support/policies.js';

const policy = gatePolicy(
  'p',
  `{match: {kinds: [Pod], podTemplates: true}, rules: [{name: r, require: [{none: 'object.spec.volumes[*].hostPath', exists: true}]}]}`,
);
const specWith = (path, image = 'agent:1') => ({
  containers: [{ name: 'c', image }],
  volumes: [{ name: 'v', hostPath: { path } }],
});
const template = { spec: specWith('/var/log') };

const stored = (apiVersion, kind, name, spec, owner?, status?) => ({
  apiVersion,
  kind,
  metadata: {
    namespace: 'a',
    name,
    uid: name,
    ownerReferences: owner
      ? [{ apiVersion: owner.apiVersion, kind: owner.kind, ...owner.metadata, controller: true }]
      : [],
  },
  spec,
  ...(status && { status }),
});

const reported = async (documents, objects) =>
  (await auditObjects(documents, objects)).results.map(({ resource }) => resource.name).sort();

test("an exception for a workload covers its pods as far as they are the template's", async () => {
  const web = stored('apps/v1', 'Deployment', 'web', { template });
  const made = stored('apps/v1', 'ReplicaSet', 'made', { template }, web);
  const otherTemplate = stored(
    'apps/v1',
    'ReplicaSet',
    'other-template',
    { template: { spec: specWith('/') } },
    web,
  );
  const pod = (name, spec, owner) => stored('v1', 'Pod', name, spec, owner);
  const token = { name: 'token', projected: {} };
  const pods = [
    pod('real', { ...template.spec, nodeName: 'n', volumes: [...template.spec.volumes, token] }, made),
    pod('other-path', specWith('/'), made),
    pod('other-image', specWith('/var/log', 'miner:1'), made),
    pod('other-uid', template.spec, { ...made, metadata: { name: 'made', uid: 'earlier' } }),
    pod('other-owner', specWith('/'), otherTemplate),
  ];
  const exception = gateException('e', '{policies: [{name: p}], match: {kinds: [Deployment], names: [web]}}');
  expect(await reported([policy, exception], [...pods, made, otherTemplate, web])).toEqual([
    'other-image',
    'other-owner',
    'other-path',
    'other-template',
    'other-uid',
  ]);
});

test('the template of a finished run of a CronJob is not reported', async () => {
  const cron = stored('batch/v1', 'CronJob', 'cron', {});
  const done = { conditions: [{ type: 'Complete', status: 'True' }] };
  const job = (name, owner?, status?) => stored('batch/v1', 'Job', name, { template }, owner, status);
  expect(
    await reported([policy], [job('done', cron, done), job('running', cron), job('alone', undefined, done)]),
  ).toEqual(['alone', 'running']);
});
