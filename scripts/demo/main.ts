// `npm run demo`: a real control plane on loopback with Tallygate in front of it, a few stories, and then yours to try.
import { startControlPlane } from '../../test/support/plane/control-plane.js';
import { controlPlaneTools } from '../../test/support/plane/tools.js';
import { startTallygate } from '../../test/support/tallygate.js';
import { STORIES } from './stories.js';

const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, resolve);
});

console.log('Starting etcd, kube-apiserver, the scheduler, the controllers and three Tallygate replicas…');
const plane = await startControlPlane({ scheduler: true, controllerManager: true });
let tallygate;

async function play() {
  const generate = [{ apiGroups: ['policy'], resources: ['poddisruptionbudgets'] }];
  // Seven processes and a burst share one machine here, so the API server is given longer to wait.
  const values = { rbac: { steering: true, generate }, webhookTimeoutSeconds: 30 };
  tallygate = await startTallygate(plane, { replicas: 3, values });
  for (const [index, [title, story]] of Object.entries(STORIES).entries()) {
    console.log(`\n${index + 1}. ${title}`);
    await story(plane, tallygate);
  }
  console.log(`
It stays up until Ctrl-C. There is no kubelet, so pods never start. In another terminal:

  export KUBECONFIG=${plane.kubeconfig}
  alias kubectl=${(await controlPlaneTools()).kubectl}
  kubectl get gatepolicies
  kubectl apply -f policies/restricted-tolerations.yaml
  npx tallygate usage --kubeconfig "$KUBECONFIG"
`);
  await interrupted;
}

try {
  await Promise.race([play(), interrupted]);
} finally {
  await tallygate?.stop();
  await plane.stop();
}
process.exit();
