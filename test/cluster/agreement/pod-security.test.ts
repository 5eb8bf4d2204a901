import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parseDocuments } from '../../../src/files/documents.js';
import { generatePod } from '../../support/fixtures/generated-pods.js';
import { namespace } from '../../support/fixtures/objects.js';
import { describeCluster, useControlPlane } from '../../support/plane/cluster.js';
import { ok } from '../../support/plane/raw-api.js';
import { kubernetesVersion } from '../../support/plane/tools.js';
import { requestFor, staticEngineOf } from '../../support/policies.js';
import { Random } from '../../support/random.js';

const PODS = 500;
/** The version of the standards that the policies follow, or the newest that this API server knows. */
const minor = Math.min(34, Number(kubernetesVersion().split('.')[1]));

describeCluster('the Pod Security policies beside PodSecurity admission', () => {
  const plane = useControlPlane();

  test.each(['baseline', 'restricted'])('%s gives the same verdicts', async (level) => {
    const labels = {
      'pod-security.kubernetes.io/enforce': level,
      'pod-security.kubernetes.io/enforce-version': `v1.${minor}`,
    };
    await ok(plane.api.create(namespace(level, { labels })));
    const file = `policies/library/pod-security-${level}.yaml`;
    const [{ value: policy }] = parseDocuments(readFileSync(file), file);
    const { engine } = staticEngineOf([policy]);
    const random = new Random(1);
    const create = (pod, place) =>
      plane.api.create({ ...pod, metadata: { ...pod.metadata, namespace: place } }, { dryRun: true });

    const disagreements = [];
    const soleReasons = new Set();
    let admitted = 0;
    for (let index = 0; index < PODS; index++) {
      const pod = generatePod(random, `pod-${index}`, minor);
      // Where nothing is enforced. This shows that the pod is valid, and gives it as a webhook would see it.
      const defaulted = await ok(create(pod, 'default'));
      const { status, body } = await create(pod, level);
      const { allowed, violations, errors } = await engine.validate(requestFor(defaulted));
      const agrees = allowed
        ? status === 201
        : status === 403 && body.message.includes('violates PodSecurity');
      if (!agrees || errors.length > 0)
        disagreements.push({ pod, kubernetes: body.message, violations, errors });

      const rules = new Set(violations.map(({ rule }) => rule));
      if (rules.size === 1) soleReasons.add([...rules][0]);
      if (allowed) admitted++;
    }

    expect(disagreements).toEqual([]);
    expect(admitted).toBeGreaterThan(PODS / 5);
    // Each rule has decided a verdict by itself, but for those that can't: HostProcess needs hostNetwork,
    // and a privileged container can't forbid escalation.
    const untested = [
      'host-process',
      ...(level === 'restricted' ? ['privileged'] : []),
      ...(minor < 34 ? ['probe-hosts'] : []),
      ...(minor < 33 ? ['proc-mount'] : []),
    ];
    const names = policy.spec.rules.map(({ name }) => name);
    expect(names.filter((name) => !soleReasons.has(name) && !untested.includes(name))).toEqual([]);
  });
});
