import { listAt, objectAt, own, textAt, type Json, type JsonObject } from '../../../util/json.js';
import { parseQuantity, type Quantity } from '../../quantity.js';
import { printQuantity } from '../canonical-quantity.js';
import { editAt, editContainers, fill, filling, omitIfEmpty, type ObjectEdit } from '../edit.js';

/** An image that Kubernetes can't parse has no tag at all, and a repository with a capital letter is the usual one. */
function pullPolicyOf(image = ''): string {
  const [, repository = '', tag, digest] = /^((?:[^/@]*\/)*[^/:@]*)(?::([^/:@]+))?(@.+)?$/.exec(image) ?? [];
  const isValid = /^[a-z\d][a-z\d._/-]*$/.test(repository.replace(/^(localhost|[^/.:]*[.:][^/]*)\//, ''));
  return isValid && (tag ?? digest ?? 'latest') === 'latest' ? 'Always' : 'IfNotPresent';
}

const container: ObjectEdit = (struct) =>
  fill(struct, {
    imagePullPolicy: pullPolicyOf(textAt(struct, 'image')),
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
  });

const podSpec: ObjectEdit = (spec) => {
  const account = own(spec, 'serviceAccountName') ?? own(spec, 'serviceAccount');
  return fill(account ? { ...spec, serviceAccountName: account, serviceAccount: account } : spec, {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    securityContext: {},
    terminationGracePeriodSeconds: 30,
  });
};

export const withRequestsFromLimits: ObjectEdit = (struct) =>
  editAt(struct, 'resources', (resources) =>
    fill(resources, { requests: omitIfEmpty(objectAt(resources, 'limits')) }),
  );

type Amount = string | undefined;

const amountOf = (text: Amount): Quantity => parseQuantity(text) ?? 0n;

function sum(left: Amount, right: Amount): Amount {
  if (left === undefined || right === undefined) return left ?? right;
  return printQuantity(amountOf(left) + amountOf(right), amountOf(left) === 0n ? right : left);
}

const larger = (left: Amount, right: Amount): Amount =>
  left === undefined || amountOf(right) > amountOf(left) ? right : left;

/** What the containers need at once: sidecars run beside whatever starts after them. */
function containersRequest(spec: JsonObject, resource: string): Amount {
  const requestOf = (one: Json): Amount => textAt(one, 'resources', 'requests', resource);
  let running = listAt(spec, 'containers').map(requestOf).reduce(sum, undefined);
  let sidecars: Amount;
  let starting: Amount;
  for (const one of listAt(spec, 'initContainers')) {
    const isSidecar = own(one, 'restartPolicy') === 'Always';
    if (isSidecar) [running, sidecars] = [sum(running, requestOf(one)), sum(sidecars, requestOf(one))];
    starting = larger(starting, isSidecar ? sidecars : sum(requestOf(one), sidecars));
  }
  return larger(running, starting);
}

const withPodLevelRequests: ObjectEdit = (spec) => {
  if (!omitIfEmpty(objectAt(spec, 'resources', 'limits'))) return spec;
  const requests = fill(
    {},
    { cpu: containersRequest(spec, 'cpu'), memory: containersRequest(spec, 'memory') },
  );
  return withRequestsFromLimits(fill(spec, { resources: { requests } }));
};

const withHostPorts: ObjectEdit = (one) =>
  editAt(one, 'ports', (port) => fill(port, { hostPort: own(port, 'containerPort') }));

/** What a Pod gets, and a template doesn't. */
export const withPodDefaults: ObjectEdit = (pod) =>
  editAt(pod, 'spec', (given) => {
    const spec = withPodLevelRequests(editContainers(given, withRequestsFromLimits));
    return fill(own(spec, 'hostNetwork') === true ? editContainers(spec, withHostPorts) : spec, {
      enableServiceLinks: true,
    });
  });

const fileMode = filling({ defaultMode: 0o644 });
const rbd = filling({ pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring' });
const iscsi = filling({ iscsiInterface: 'default' });
const scaleIo = filling({ storageMode: 'ThinProvisioned', fsType: 'xfs' });

export const POD_DEFAULTS: Record<string, ObjectEdit> = {
  'core.v1.Pod': withPodDefaults,
  'core.v1.PodSpec': podSpec,
  'core.v1.Container': container,
  'core.v1.EphemeralContainer': container,
  'core.v1.ContainerPort': filling({ protocol: 'TCP' }),
  'core.v1.Probe': filling({
    timeoutSeconds: 1,
    periodSeconds: 10,
    successThreshold: 1,
    failureThreshold: 3,
  }),
  'core.v1.HTTPGetAction': filling({ path: '/', scheme: 'HTTP' }),
  'core.v1.GRPCAction': filling({ service: '' }),
  'core.v1.ObjectFieldSelector': filling({ apiVersion: 'v1' }),
  'core.v1.FileKeySelector': filling({ optional: false }),
  'core.v1.Volume': (volume) =>
    Object.keys(volume).every((key) => key === 'name') ? { ...volume, emptyDir: {} } : volume,
  'core.v1.ImageVolumeSource': (source) =>
    fill(source, { pullPolicy: pullPolicyOf(textAt(source, 'reference')) }),
  'core.v1.HostPathVolumeSource': filling({ type: '' }),
  'core.v1.SecretVolumeSource': fileMode,
  'core.v1.ConfigMapVolumeSource': fileMode,
  'core.v1.DownwardAPIVolumeSource': fileMode,
  'core.v1.ProjectedVolumeSource': fileMode,
  'core.v1.ServiceAccountTokenProjection': filling({ expirationSeconds: 3600 }),
  'core.v1.RBDVolumeSource': rbd,
  'core.v1.RBDPersistentVolumeSource': rbd,
  'core.v1.ISCSIVolumeSource': iscsi,
  'core.v1.ISCSIPersistentVolumeSource': iscsi,
  'core.v1.ScaleIOVolumeSource': scaleIo,
  'core.v1.ScaleIOPersistentVolumeSource': scaleIo,
  'core.v1.AzureDiskVolumeSource': filling({
    cachingMode: 'ReadWrite',
    fsType: 'ext4',
    readOnly: false,
    kind: 'Shared',
  }),
};
