// How long the whole policy library takes to judge one pod, in process.
// Run with: npm run build && npx tsx test/bench/library.ts. It times dist, since tsx slows closures down.
import { StaticEngine } from '../../dist/engine/static-engine.js';
import { compileDocuments, readPolicyDocuments } from '../../dist/files/policy-files.js';
import { builtinCatalog } from '../../dist/k8s/builtins.js';
import { systemClock } from '../../dist/util/clock.js';
import { fields } from '../support/gatekeeper.js';
import { requestFor } from '../support/policies.js';

const BATCHES = 30;
const ROUNDS = 100;

const container = (name: string) =>
  fields(`name: ${name}, image: "registry.example.com/${name}:1.4@sha256:${'4f'.repeat(32)}",
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: "1", memory: 1Gi, ephemeral-storage: 1Gi}},
    readinessProbe: {httpGet: {port: 8080}}, livenessProbe: {tcpSocket: {port: 8080}},
    ports: [{containerPort: 8080}], volumeMounts: [{name: data, mountPath: /data}],
    securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}`);

const podWith = (spec: object) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'app' }, spec });

const pods = {
  'a compliant pod with two containers': podWith({
    ...fields(`automountServiceAccountToken: false, volumes: [{name: data, emptyDir: {}}],
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}`),
    containers: [container('app'), container('proxy')],
  }),
  'a bare pod with one container': podWith({ containers: [{ name: 'app', image: 'nginx' }] }),
};

const { set } = compileDocuments(await readPolicyDocuments(['policies/library']), builtinCatalog);
const { engine } = StaticEngine.empty(set, builtinCatalog, systemClock);

async function medianOfBatch(request) {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    await engine.validate(request);
    times.push(performance.now() - start);
  }
  return times.sort((left, right) => left - right)[ROUNDS / 2];
}

for (const [name, pod] of Object.entries(pods)) {
  const request = requestFor(pod);
  // The best batch is the one that is warm, and least disturbed by other processes.
  let best = Infinity;
  for (let batch = 0; batch < BATCHES; batch++) best = Math.min(best, await medianOfBatch(request));
  const { violations } = await engine.validate(request);
  console.log(
    `${set.policies.length} policies, ${name}: ${best.toFixed(2)} ms, ${violations.length} violations`,
  );
}
