import { expect, test } from '@jest/globals';
import { makeHold, NODE_NAME } from '../../../src/ledger/hold.js';
import { HoldTracker } from '../../../src/ledger/hold-tracker.js';
import { systemClock } from '../../../src/util/clock.js';
import { gatePolicy, staticEngineOf } from '../../support/policies.js';

const perNode = gatePolicy(
  'p',
  '{match: {kinds: [Pod, Binding]}, rules: [{name: r, limit: {per: [object.spec.nodeName], max: 1}}]}',
);
const podAt = (resourceVersion, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { namespace: 'a', name: 'web', uid: 'u', resourceVersion },
  spec,
});

test.each([
  ['is bound', 'upsert', podAt('9', { nodeName: 'n' })],
  ['is deleted', 'remove', podAt('9')],
])("a Binding's hold outlasts an edit of its pod, and ends when that %s", (_, event, last) => {
  const { inventory, feeds } = staticEngineOf([perNode]);
  const [{ sink }] = feeds;
  const tracker = new HoldTracker(inventory, () => Promise.reject(new Error('no read is due')), systemClock);
  const write = { kind: 'Pod', namespace: 'a', name: 'web', uid: 'u', after: 0n, namespaceVersion: 0n };
  const hold = makeHold('id', write, [], NODE_NAME);

  sink.upsert(podAt('8'));
  sink.advance(8n);
  expect(tracker.observedAt(hold)).toBeUndefined();
  sink[event](last);
  sink.advance(9n);
  expect(tracker.observedAt(hold)).toBe(9n);
});
