import { pod, secured, unchanged, verdictTables } from '../../../support/fixtures/gatekeeper-tables.js';
import { review } from '../../../support/gatekeeper.js';

const EXEMPT = 'exemptImages: ["app:1"]';
const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });
const APPARMOR = { 'container.apparmor.security.beta.kubernetes.io/app': 'unconfined' };
const seccomp = (type, file = 'null') => `seccompProfile: {type: ${type}, localhostProfile: ${file}}`;
const podSeccomp = (name) => ({ 'seccomp.security.alpha.kubernetes.io/pod': name });
const sysctl = secured('', 'sysctls: [{name: net.core.somaxconn}]');
const hostPath = (path, container = '', more = '') =>
  pod(container, `volumes: [{name: v, hostPath: {path: ${path}}}], ${more}`);
const READ_ONLY = 'allowedHostPaths: [{pathPrefix: /data, readOnly: true}]';
const ports = (...numbers) => pod(`ports: [${numbers.map((port) => `{hostPort: ${port}}`).join(', ')}]`);
const SELINUX = 'allowedSELinuxOptions: [{type: a, level: b}, {user: c}]';
const RANGES = 'ranges: [{min: 1, max: 9}]';

// prettier-ignore
verdictTables({
  K8sPSPAllowPrivilegeEscalationContainer: [
    ['denies', 'a Windows pod', '', pod('', 'os: {name: windows}')],
    ['denies', 'a review of a CREATE', '', review('CREATE', pod())],
    ['admits', 'an update', '', review('UPDATE', pod())],
    ['admits', 'a new ephemeral container', '', review('UPDATE', pod(), { subResource: 'ephemeralcontainers' })],
  ],
  K8sPSPAppArmor: [
    ['admits', 'anything while allowedProfiles is absent', '', annotated(pod(), APPARMOR)],
    ['denies', 'an update when the list is empty', 'allowedProfiles: []', unchanged(pod())],
    ['admits', "the container's field over the annotation", 'allowedProfiles: [runtime/default]', annotated(secured('appArmorProfile: {type: RuntimeDefault}'), APPARMOR)],
    ['denies', "the annotation over the pod's field", 'allowedProfiles: [runtime/default]', annotated(secured('', 'appArmorProfile: {type: RuntimeDefault}'), APPARMOR)],
    ['denies', 'what a star would cover', 'allowedProfiles: ["localhost/*"]', secured('appArmorProfile: {type: Localhost, localhostProfile: a}')],
    ['denies', 'an unknown type', 'allowedProfiles: [runtime/default, Other]', secured('appArmorProfile: {type: Other}')],
  ],
  K8sPSPCapabilities: [
    ['denies', 'any addition by default', '', secured('capabilities: {add: [KILL]}')],
    ['admits', 'any addition under a star', 'allowedCapabilities: ["*"]', secured('capabilities: {add: [KILL]}')],
    ['admits', 'another case', 'allowedCapabilities: [kill], requiredDropCapabilities: [Chown]', secured('capabilities: {add: [Kill], drop: [chown]}')],
    ['denies', 'a CAP_ prefix', 'allowedCapabilities: [KILL]', secured('capabilities: {add: [CAP_KILL]}')],
    ['admits', 'all in place of a name', 'requiredDropCapabilities: [KILL]', secured('capabilities: {drop: [all]}')],
    ['denies', 'a name in place of ALL', 'requiredDropCapabilities: [ALL]', secured('capabilities: {drop: [KILL]}')],
  ],
  K8sPSPFlexVolumes: [
    ['admits', 'anything while the list is absent', '', pod('', 'volumes: [{flexVolume: {driver: a}}]')],
    ['denies', 'everything when it names no driver', 'allowedFlexVolumes: [{}]', pod('', 'volumes: [{flexVolume: {driver: a}}]')],
  ],
  K8sPSPForbiddenSysctls: [
    ['admits', 'anything while both lists are absent', '', sysctl],
    ['denies', 'everything when allowedSysctls is empty', 'allowedSysctls: []', sysctl],
    ['denies', 'what is both forbidden and allowed', 'allowedSysctls: ["*"], forbiddenSysctls: ["net.*"]', sysctl],
    ['admits', 'what an inner star would forbid', 'forbiddenSysctls: ["net.*.somaxconn"]', sysctl],
  ],
  K8sPSPFSGroup: [
    ['admits', 'anything while rule is absent', RANGES, secured('', 'fsGroup: 0')],
    ['denies', '0 as a value that is set', `rule: MayRunAs, ${RANGES}`, secured('', 'fsGroup: 0')],
    ['denies', 'any value while ranges is absent', 'rule: MayRunAs', secured('', 'fsGroup: 1')],
    ['denies', 'a range with one bound', 'rule: MustRunAs, ranges: [{min: 1}]', secured('', 'fsGroup: 1')],
  ],
  K8sPSPHostFilesystem: [
    ['denies', 'any path by default', '', hostPath('/data')],
    ['admits', 'outer slashes on either side', 'allowedHostPaths: [{pathPrefix: data//}]', hostPath('/data')],
    ['denies', 'a longer segment', 'allowedHostPaths: [{pathPrefix: /data}]', hostPath('/database')],
    ['admits', 'everything under the root', 'allowedHostPaths: [{pathPrefix: /}]', hostPath('/etc')],
    ['admits', 'two dots', 'allowedHostPaths: [{pathPrefix: /data}]', hostPath('/data/../etc')],
    ['admits', 'a volume that is never mounted', READ_ONLY, hostPath('/data', 'volumeMounts: [{name: other}]')],
    ['denies', 'one writable mount', READ_ONLY, hostPath('/data', 'volumeMounts: [{name: v, readOnly: true}]', 'ephemeralContainers: [{volumeMounts: [{name: v}]}]')],
  ],
  K8sPSPHostNamespace: [['admits', 'hostNetwork', '', pod('', 'hostNetwork: true')]],
  K8sPSPHostNetworkingPorts: [
    ['denies', 'hostNetwork, even with an exempt image', EXEMPT, pod('', 'hostNetwork: true')],
    ['admits', 'any port with no bounds', '', ports(1, 65535)],
    ['denies', 'an explicit 0', 'min: 1', ports(0)],
    ['denies', 'a bad port beside a good one', 'hostNetwork: true, max: 80', ports(80, 81)],
    ['admits', 'no ports', 'min: 1', ports()],
  ],
  K8sPSPHostProbesLifecycle: [
    ['admits', 'two probes that differ, with no host', '', pod('livenessProbe: {httpGet: {host: ""}}, startupProbe: {exec: {}}')],
    ['denies', "a hook's socket", '', pod('lifecycle: {postStart: {tcpSocket: {host: a}}}')],
  ],
  K8sPSPHostProcess: [
    ['denies', "the pod's, whatever its containers say", EXEMPT, secured('windowsOptions: {hostProcess: false}', 'windowsOptions: {hostProcess: true}')],
  ],
  K8sPSPPrivilegedContainer: [
    ['admits', 'an exempt image', EXEMPT, secured('privileged: true')],
    ['denies', 'an exempt name with another tag', 'exemptImages: [app]', secured('privileged: true')],
  ],
  K8sPSPProcMount: [
    ['admits', 'Default in any case', '', secured('procMount: DEFAULT')],
    ['denies', 'Unmasked by default', '', secured('procMount: Unmasked')],
    ['admits', 'null', '', secured('procMount: null')],
  ],
  K8sPSPReadOnlyRootFilesystem: [['denies', 'false', '', secured('readOnlyRootFilesystem: false')]],
  K8sPSPSeccomp: [
    ['denies', 'everything by default', '', secured(seccomp('RuntimeDefault'))],
    ['admits', 'no profile when that is listed', 'allowedProfiles: [not configured]', pod()],
    ['admits', 'RuntimeDefault as docker/default', 'allowedProfiles: [docker/default]', secured(seccomp('RuntimeDefault'))],
    ['denies', 'the other name in an annotation', 'allowedProfiles: [docker/default]', annotated(pod(), podSeccomp('runtime/default'))],
    ['denies', "the pod's field over an annotation", 'allowedProfiles: [a]', annotated(secured('', seccomp('Unconfined')), podSeccomp('a'))],
    ['admits', "the container's annotation over the pod's", 'allowedProfiles: [a]', annotated(pod(), { ...podSeccomp('b'), 'container.seccomp.security.alpha.kubernetes.io/app': 'a' })],
    ['denies', 'RuntimeDefault while there are no files', 'allowedProfiles: [RuntimeDefault]', secured(seccomp('RuntimeDefault'))],
    ['admits', 'RuntimeDefault once there are', 'allowedProfiles: [RuntimeDefault], allowedLocalhostFiles: [a]', secured(seccomp('RuntimeDefault'))],
    ['admits', 'any file under a star', 'allowedProfiles: [Localhost], allowedLocalhostFiles: ["*"]', secured(seccomp('Localhost', 'a'))],
    ['denies', 'a file without Localhost', 'allowedProfiles: [], allowedLocalhostFiles: [a]', secured(seccomp('Localhost', 'a'))],
    ['denies', 'what another star would cover', 'allowedProfiles: ["localhost/a*"]', secured(seccomp('Localhost', 'ab'))],
  ],
  K8sPSPSeccompV2: [
    ['admits', 'any file under a star', 'allowedProfiles: ["*"]', secured(seccomp('Localhost', 'a'))],
    ['denies', 'an old name', 'allowedProfiles: [runtime/default]', secured(seccomp('RuntimeDefault'))],
    ['admits', 'no profile when that is listed, whatever an annotation says', 'allowedProfiles: [not configured]', annotated(pod(), podSeccomp('unconfined'))],
    ['denies', 'Localhost while there are no files', 'allowedProfiles: [Localhost]', secured(seccomp('Localhost', 'a'))],
    ['denies', 'a listed file without Localhost', 'allowedLocalhostFiles: [a]', secured(seccomp('Localhost', 'a'))],
    ['admits', 'a star among the files without Localhost', 'allowedLocalhostFiles: ["*"]', secured('', seccomp('Localhost', 'a'))],
  ],
  K8sPSPSELinuxV2: [
    ['admits', 'anything while the list is absent', '', secured('seLinuxOptions: {type: a}')],
    ['denies', 'even an empty block when it is empty', 'allowedSELinuxOptions: []', secured('', 'seLinuxOptions: {}')],
    ['admits', 'a block that omits a field', SELINUX, secured('seLinuxOptions: {type: a}')],
    ['denies', 'fields from two entries', SELINUX, secured('seLinuxOptions: {type: a, user: c}')],
  ],
  K8sPSPAllowedUsers: [
    ['admits', 'anything while rule is absent', `runAsUser: {${RANGES}}`, secured('runAsUser: 0')],
    ['denies', 'any user while ranges is absent', 'runAsUser: {rule: MustRunAs}', secured('runAsUser: 1')],
    ['denies', 'user 0 despite runAsNonRoot', 'runAsUser: {rule: MustRunAsNonRoot}', secured('runAsNonRoot: true', 'runAsUser: 0')],
    ['denies', "the container's false over the pod's true", 'runAsUser: {rule: MustRunAsNonRoot}', secured('runAsNonRoot: false', 'runAsNonRoot: true')],
    ['admits', "the pod's runAsNonRoot", 'runAsUser: {rule: MustRunAsNonRoot}', secured('', 'runAsNonRoot: true')],
    ['denies', 'the fallback on another kind', 'runAsUser: {rule: MustRunAsNonRoot}', { ...secured('', 'runAsUser: 1'), apiVersion: 'example.com/v1', kind: 'Task' }],
    ['admits', 'any group while ranges is absent', 'runAsGroup: {rule: MustRunAs}', secured('runAsGroup: 0')],
    ['denies', 'no group while ranges is absent', 'runAsGroup: {rule: MustRunAs}', pod()],
    ['denies', 'any group when ranges is empty', 'fsGroup: {rule: MayRunAs, ranges: []}', secured('', 'fsGroup: 1')],
    ['admits', "a container's own fsGroup", `fsGroup: {rule: MustRunAs, ${RANGES}}`, secured('fsGroup: 1')],
    ['admits', 'an empty list as set', `supplementalGroups: {rule: MustRunAs, ${RANGES}}`, secured('', 'supplementalGroups: []')],
    ['admits', "the pod's value when every container is exempt", `fsGroup: {rule: MayRunAs, ${RANGES}}, ${EXEMPT}`, secured('', 'fsGroup: 0')],
  ],
  K8sPSPVolumeTypes: [
    ['admits', 'anything while volumes is absent', '', hostPath('/')],
    ['denies', 'everything when it is empty', 'volumes: []', hostPath('/')],
    ['admits', 'anything under a star', 'volumes: ["*"]', hostPath('/')],
  ],
});
