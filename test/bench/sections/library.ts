import { deepStrictEqual } from 'node:assert';
import { projectPath } from '../../support/chart.js';
import { duration, median, timed, type Findings } from '../measure.js';
import { podReview, ROOMY_NAMESPACE } from '../project.js';

const EVALUATIONS = 4000;

// From the build, because tsx names every closure as it is made, which would be most of what is measured.
const built = (path: string) => import(projectPath(`dist/${path}.js`));

function hardened(request) {
  const { spec } = request.object;
  const amounts = { cpu: '500m', memory: '256Mi', 'ephemeral-storage': '100Mi' };
  const probe = { httpGet: { path: '/healthz', port: 8080 } };
  const container = {
    ...spec.containers[0],
    image: `registry.example.com/shop/web:1.42.0@sha256:${'5e'.repeat(32)}`,
    resources: { requests: amounts, limits: amounts },
    readinessProbe: probe,
    livenessProbe: probe,
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: 1000,
    runAsGroup: 1000,
    fsGroup: 1000,
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const changes = { containers: [container], securityContext, automountServiceAccountToken: false };
  return { ...request, object: { ...request.object, spec: { ...spec, ...changes } } };
}

export async function library(): Promise<Findings> {
  const modules = ['files/policy-files', 'engine/static-engine', 'k8s/builtins', 'util/clock', 'k8s/review'];
  const [files, { StaticEngine }, { builtinCatalog }, { systemClock }, { parseRequest }] = await Promise.all(
    modules.map(built),
  );
  const documents = await files.readPolicyDocuments([projectPath('policies/library')]);
  const { set, problems } = files.compileDocuments(documents, builtinCatalog);
  files.refuseErrors(problems);
  const { engine } = StaticEngine.empty(set, builtinCatalog, systemClock);

  const { request: plain } = podReview(ROOMY_NAMESPACE);
  const rows = [];
  for (const [name, request] of Object.entries({
    'a hardened pod': hardened(plain),
    'a careless pod': plain,
  })) {
    const samples: number[] = [];
    let verdict;
    while (samples.length < EVALUATIONS) {
      // A fresh copy, so that nothing cached by an object's identity is found again.
      const parsed = parseRequest(JSON.parse(JSON.stringify(request)));
      samples.push(await timed(async () => (verdict = await engine.validate(parsed))));
    }
    deepStrictEqual(verdict.errors, []);
    const ms = median(samples.slice(EVALUATIONS / 2));
    rows.push({
      figure: `All ${set.policies.length} policies on ${name} (${verdict.violations.length} violations)`,
      measured: duration(ms),
    });
  }
  return { rows };
}
