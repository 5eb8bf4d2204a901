// Each rule for tenants by itself, in a small project and a large one, and then the memory of all of them together.
import { admissionsOn, times as repeat } from '../../support/admissions.js';
import { PROJECT_LABEL } from '../../support/fixtures/bundled.js';
import { configMap, ingress } from '../../support/fixtures/objects.js';
import { startControlPlane } from '../../support/plane/control-plane.js';
import { ok } from '../../support/plane/raw-api.js';
import { gatePolicy } from '../../support/policies.js';
import { startTallygate } from '../../support/tallygate.js';
import { serialized, startBareServer, startClusterMode, startFileMode } from '../contenders.js';
import {
  compared,
  count,
  duration,
  median,
  megabytes,
  memoryOf,
  timed,
  times,
  type Findings,
  type Row,
} from '../measure.js';
import { podReview, projectSecrets, ROOMY_NAMESPACE, writeJsonLines } from '../project.js';
import { admitted, race } from '../race.js';
import { startStandIn } from '../stand-in/stand-in.js';
import type { Workspace } from '../workspace.js';

const SIZES = [500, 80_000];
const PROJECT = `namespaceObject.metadata.labels['${PROJECT_LABEL}']`;

const onPods = (name: string, rule: object, spec = {}) =>
  gatePolicy(name, { match: { kinds: ['Pod'] }, rules: [{ name, ...rule }], ...spec });

function reviewOf(change: (request) => object = () => ({})) {
  const review = podReview(ROOMY_NAMESPACE, { dryRun: true });
  return serialized({ ...review, request: { ...review.request, ...change(review.request) } });
}

const about = (object, group = '') => ({
  kind: { group, version: 'v1', kind: object.kind },
  resource: undefined,
  requestKind: undefined,
  requestResource: undefined,
  name: object.metadata.name,
});
const pinned = reviewOf(({ object }) => ({
  object: { ...object, spec: { ...object.spec, nodeName: 'node-1' } },
}));
const unused = [...projectSecrets(0)][0];
const reference = onPods('in-use', { reference: { to: 'Secret', mustExist: true } });

const CASES = [
  {
    figure: 'A budget over `podResources`, with `terminating` and `warnAt`',
    policy: onPods('budget', {
      limit: {
        sum: 'podResources.requests.cpu',
        per: [PROJECT],
        max: 1e6,
        terminating: 'UntilGracePeriodEnds',
        warnAt: '80%',
      },
    }),
  },
  {
    figure: 'A limit for each zone, with `steer`',
    policy: onPods('zone', {
      limit: {
        per: ['namespace', "node.metadata.labels['topology.kubernetes.io/zone']"],
        max: 100,
        steer: true,
      },
    }),
    review: pinned,
  },
  {
    figure: 'A closed breaker, with `CrashLooping` and `allowRollouts`',
    policy: onPods('breaker', {
      limit: { podStates: ['CrashLooping'], per: ['namespace'], max: 5, allowRollouts: true },
    }),
  },
  {
    figure: '`rate`, under `consistency: Local`',
    policy: onPods(
      'rate',
      { rate: { per: ['namespace'], max: 100, window: '1m' } },
      { consistency: 'Local' },
    ),
  },
  { figure: '`reference`: a pod that names a Secret', policy: reference },
  {
    figure: '`reference`: the deletion of a Secret',
    policy: reference,
    review: reviewOf(() => ({ ...about(unused), operation: 'DELETE', object: null, oldObject: unused })),
  },
  {
    figure: 'A condition on `images`',
    policy: onPods('images', { require: [{ none: 'images[*].registry', equals: 'docker.io' }] }),
  },
];

async function rowFor(figure: string, bare, [small, large], review = reviewOf()): Promise<Row> {
  const results = await race({
    bare: { ...admitted(bare), review },
    small: { ...admitted(small), review },
    large: { ...admitted(large), review },
  });
  await Promise.all([small, large].map(({ replica }) => replica.stop()));
  return {
    figure,
    measured: `${duration(results.small.ms)}; ${duration(results.large.ms)}`,
    comparedWith: `${times(results.small.ms / results.bare.ms)} the bare server; ${times(results.large.ms / results.small.ms)} that`,
  };
}

async function hostsRow(workspace: Workspace, bare): Promise<Row> {
  const unique = { keys: ['object.spec.rules[*].host'], compare: 'HostnameSuffix', owner: 'namespace' };
  const policy = gatePolicy('hosts', { match: { kinds: ['Ingress'] }, rules: [{ name: 'hosts', unique }] });
  const servers = [];
  for (const size of SIZES) {
    const taken = repeat(size, (at) =>
      ingress(`n${at % 500}`, `i${at}`, [`h${at}.n${at % 500}.example.com`]),
    );
    servers.push(
      await startFileMode(workspace, writeJsonLines(workspace.file(`hosts-${size}.jsonl`), taken), [policy]),
    );
  }
  const object = ingress(ROOMY_NAMESPACE, 'web', ['*.free.example.com']);
  const review = reviewOf(() => ({ ...about(object, 'networking.k8s.io'), object }));
  return rowFor('`HostnameSuffix`, among as many hosts, in file mode', bare, servers, review);
}

/** On a real API server, since an exact rate writes before it answers. */
async function exactRateRow(workspace: Workspace): Promise<Row> {
  const plane = workspace.own(await startControlPlane());
  await admissionsOn(plane).addNamespaces('exact', 'local');
  const tallygate = workspace.own(await startTallygate(plane, { replicas: 3 }));
  const samples = { Exact: [], Local: [] };
  for (const consistency of Object.keys(samples)) {
    const name = consistency.toLowerCase();
    const rules = [{ name: 'rate', rate: { per: ['namespace'], max: 1e6, window: '1m' } }];
    await tallygate.applyPolicy(
      gatePolicy(name, { consistency, match: { kinds: ['ConfigMap'], namespaces: [name] }, rules }),
    );
  }
  for (let serial = 0; serial < 1000; serial++) {
    for (const [consistency, list] of Object.entries(samples))
      list.push(await timed(() => ok(plane.api.create(configMap(consistency.toLowerCase(), `c${serial}`)))));
  }
  return compared(
    'Creating a ConfigMap under an exact `rate`, through a real API server',
    median(samples.Exact),
    '`Local`',
    median(samples.Local),
  );
}

export async function tenancy(workspace: Workspace): Promise<Findings> {
  const bare = await startBareServer(workspace);
  const standIns = [];
  for (const size of SIZES) standIns.push(await startStandIn(workspace, size));
  const rows: Row[] = [];
  for (const { figure, policy, review } of CASES) {
    const servers = [];
    for (const standIn of standIns) servers.push(await startClusterMode(workspace, standIn, [policy]));
    rows.push(await rowFor(figure, bare, servers, review));
  }

  const all = await startClusterMode(workspace, standIns[1], [...new Set(CASES.map(({ policy }) => policy))]);
  await race({ all: { ...admitted(all), review: pinned } });
  const { resident, peak } = memoryOf(all.pid);
  const kept = await all.replica.metric('tallygate_index_objects', { kind: 'Pod' });
  const memory = {
    figure: `Resident memory with all of those, and ${count(kept)} pods indexed`,
    measured: `${megabytes(resident)}; ${megabytes(peak)} at its peak`,
  };
  await all.replica.stop();
  return { rows: [...rows, memory, await hostsRow(workspace, bare), await exactRateRow(workspace)] };
}
