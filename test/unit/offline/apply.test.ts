import { expect, test } from '@jest/globals';
import { afterApply } from '../../../src/offline/cluster/apply.js';

const pod = (containers, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'p', ...metadata },
  spec: { containers },
});
const recording = (text) => ({ annotations: { 'kubectl.kubernetes.io/last-applied-configuration': text } });
const STORED = [{ name: 'proxy' }, { name: 'a', image: 'a', tty: true, workingDir: '/' }, { name: 'b' }];
const GIVEN = pod([{ name: 'a', image: 'a2' }, { name: 'c' }]);
const MERGED = [{ name: 'proxy' }, { name: 'a', image: 'a2', workingDir: '/' }, { name: 'c' }];

test("what the manifest no longer says goes, and others' fields and items stay", () => {
  const last = pod([{ name: 'a', image: 'a', tty: true }, { name: 'b' }]);
  expect(afterApply(pod(STORED, recording(JSON.stringify(last))), GIVEN, false).spec).toEqual({
    containers: MERGED,
  });
});

test.each([
  [{ manager: 'helm', operation: 'Update' }, MERGED],
  [{ manager: 'argocd', operation: 'Apply' }, MERGED],
  [
    { manager: 'kubectl-create', operation: 'Update' },
    [STORED[0], { ...STORED[1], image: 'a2' }, STORED[2], { name: 'c' }],
  ],
])('without a record, managedFields say what %j had set', (manager, containers) => {
  const items = { 'k:{"name":"a"}': { '.': {}, 'f:image': {}, 'f:tty': {} }, 'k:{"name":"b"}': {} };
  const managedFields = [{ ...manager, fieldsV1: { 'f:spec': { 'f:containers': items } } }];
  expect(afterApply(pod(STORED, { managedFields }), GIVEN, false).spec).toEqual({ containers });
});

test.each(['{', '[]', '{"spec": 1}'])('the record %s removes nothing, but a null does', (text) => {
  const given = pod([{ name: 'a', tty: null }]);
  expect(afterApply(pod(STORED, recording(text)), given, false).spec).toEqual({
    containers: [STORED[0], { name: 'a', image: 'a', workingDir: '/' }, STORED[2]],
  });
});
