import { dig, listAt, own, textAt, type JsonObject } from '../../../util/json.js';
import { namespaceOf } from '../../kube-object.js';
import { editAt, editContainers, fill } from '../edit.js';
import { SERVICE_ACCOUNT, type Plugin } from './plugin.js';

const TOKEN_PATH = '/var/run/secrets/kubernetes.io/serviceaccount';
const VOLUME_PREFIX = 'kube-api-access-';

const TOKEN_SOURCE = {
  defaultMode: 0o644,
  sources: [
    { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
    { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
    {
      downwardAPI: {
        items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }],
      },
    },
  ],
};

function withToken(given: JsonObject): JsonObject {
  const volumes = listAt(given, 'volumes');
  const existing = volumes.map((one) => textAt(one, 'name')).find((name) => name?.startsWith(VOLUME_PREFIX));
  // The API server makes up five characters.
  const name = existing ?? `${VOLUME_PREFIX}xxxxx`;
  let mounted = 0;
  const spec = editContainers(given, (container) => {
    const mounts = listAt(container, 'volumeMounts');
    if (mounts.some((mount) => own(mount, 'mountPath') === TOKEN_PATH)) return container;
    mounted++;
    return { ...container, volumeMounts: [...mounts, { name, readOnly: true, mountPath: TOKEN_PATH }] };
  });
  return mounted > 0 && !existing
    ? { ...spec, volumes: [...volumes, { name, projected: TOKEN_SOURCE }] }
    : spec;
}

export const serviceAccount: Plugin = (pod, listers) => {
  if (dig(pod, 'metadata', 'annotations', 'kubernetes.io/config.mirror') !== undefined) return pod;
  const name = textAt(pod, 'spec', 'serviceAccountName') ?? 'default';
  const account = listers.get(SERVICE_ACCOUNT, namespaceOf(pod), name);
  return editAt(pod, 'spec', (spec) => {
    const mounts = own(spec, 'automountServiceAccountToken') ?? own(account, 'automountServiceAccountToken');
    return fill(mounts === false ? spec : withToken(spec), {
      serviceAccountName: name,
      serviceAccount: name,
      imagePullSecrets: own(account, 'imagePullSecrets'),
    });
  });
};
