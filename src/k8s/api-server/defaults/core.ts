import { listAt, objectAt, own, textAt } from '../../../util/json.js';
import { toText } from '../../../util/text.js';
import { fill, filling, omit, omitIfEmpty, type ObjectEdit } from '../edit.js';

const serviceSpec: ObjectEdit = (given) => {
  const type = textAt(given, 'type') ?? 'ClusterIP';
  const spec =
    own(given, 'sessionAffinity') === 'ClientIP'
      ? fill(given, { sessionAffinityConfig: { clientIP: { timeoutSeconds: 10_800 } } })
      : omit(given, 'sessionAffinityConfig');
  const isExternal =
    type === 'ClusterIP'
      ? listAt(spec, 'externalIPs').length > 0
      : ['NodePort', 'LoadBalancer'].includes(type);
  return fill(spec, {
    type,
    sessionAffinity: 'None',
    externalTrafficPolicy: isExternal ? 'Cluster' : undefined,
    internalTrafficPolicy: type === 'ExternalName' ? undefined : 'Cluster',
    allocateLoadBalancerNodePorts: type === 'LoadBalancer' ? true : undefined,
  });
};

const servicePort: ObjectEdit = (port) =>
  fill(own(port, 'targetPort') === '' ? omit(port, 'targetPort') : port, {
    protocol: 'TCP',
    targetPort: own(port, 'port'),
  });

const secret: ObjectEdit = (given) => {
  const folded = Object.entries(objectAt(given, 'stringData')).map(
    ([key, text]) => [key, Buffer.from(toText(text)).toString('base64')] as const,
  );
  const data = { ...objectAt(given, 'data'), ...Object.fromEntries(folded) };
  return fill(folded.length > 0 ? { ...omit(given, 'stringData'), data } : given, { type: 'Opaque' });
};

const limitRangeItem: ObjectEdit = (given) => {
  if (own(given, 'type') !== 'Container') return given;
  const item = fill(given, { default: own(given, 'max') });
  return fill(item, {
    defaultRequest: omitIfEmpty({ ...objectAt(item, 'min'), ...objectAt(item, 'default') }),
  });
};

export const CORE_DEFAULTS: Record<string, ObjectEdit> = {
  'core.v1.ServiceSpec': serviceSpec,
  'core.v1.ServicePort': servicePort,
  'core.v1.EndpointPort': filling({ protocol: 'TCP' }),
  'core.v1.Secret': secret,
  'core.v1.LimitRangeItem': limitRangeItem,
  'core.v1.NamespaceStatus': filling({ phase: 'Active' }),
  'core.v1.NodeStatus': (status) =>
    fill(status, { allocatable: own(status, 'allocatable') ?? own(status, 'capacity') }),
  'core.v1.PersistentVolumeSpec': filling({
    persistentVolumeReclaimPolicy: 'Retain',
    volumeMode: 'Filesystem',
  }),
  'core.v1.PersistentVolumeStatus': filling({ phase: 'Pending' }),
  'core.v1.PersistentVolumeClaimSpec': filling({ volumeMode: 'Filesystem' }),
  'core.v1.PersistentVolumeClaimStatus': filling({ phase: 'Pending' }),
};
