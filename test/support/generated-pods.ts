import type { Random } from './random.js';

const SYSCTLS = [
  ...['kernel.shm_rmid_forced', 'kernel.msgmax', 'net.core.somaxconn'],
  ...[
    ...['ip_local_port_range', 'ip_local_reserved_ports', 'ip_unprivileged_port_start', 'ping_group_range'],
    ...[
      'tcp_fin_timeout',
      'tcp_keepalive_intvl',
      'tcp_keepalive_probes',
      'tcp_keepalive_time',
      'tcp_syncookies',
    ],
  ].map((name) => `net.ipv4.${name}`),
];

const CAPABILITIES = [
  ...[
    'AUDIT_WRITE',
    'CHOWN',
    'DAC_OVERRIDE',
    'FOWNER',
    'FSETID',
    'KILL',
    'MKNOD',
    'NET_BIND_SERVICE',
    'SETFCAP',
  ],
  ...['SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT', 'NET_RAW', 'NET_ADMIN', 'SYS_ADMIN', 'ALL', 'chown'],
];

const VOLUMES = [
  { emptyDir: {} },
  { configMap: { name: 'a' } },
  { secret: { secretName: 'a' } },
  { downwardAPI: {} },
  { projected: {} },
  { csi: { driver: 'a.example.com' } },
  { persistentVolumeClaim: { claimName: 'a' } },
  { hostPath: { path: '/etc' } },
  { nfs: { server: 'files', path: '/' } },
];

const PROFILES = [
  { type: 'RuntimeDefault' },
  { type: 'Unconfined' },
  { type: 'Localhost', localhostProfile: 'a' },
];

/** Valid pods near the edges of the Pod Security Standards. What a Kubernetes `minor` version lacks is left out. */
export function generatePod(random: Random, name: string, minor: number) {
  const rate = random.pick([0.02, 0.05, 0.1, 0.2]);
  /** Now and then one of the choices, otherwise the usual value. */
  const stray = (choices, usual?) => (random.chance(rate) ? random.pick(choices) : usual);
  const since = (version, choices) => (minor >= version ? choices : []);
  const isWindows = random.chance(0.12);
  const isHostProcess = isWindows && random.chance(0.3);
  const hasOwnUsers = !isWindows && minor >= 33 && random.chance(0.1);
  const usesAnnotations = random.chance(0.1);
  const hostNetwork = isHostProcess || (!hasOwnUsers && stray([true, false]));
  const hardenedAt = random.pick(['pod', 'container']);

  const seLinuxTypes = [
    '',
    'container_t',
    'container_init_t',
    'container_kvm_t',
    'spc_t',
    ...since(31, ['container_engine_t']),
  ];
  const sharedContext = (level) => ({
    runAsNonRoot: stray([true, false, undefined], level === hardenedAt ? true : undefined),
    ...(isWindows
      ? { windowsOptions: level === hardenedAt ? { hostProcess: isHostProcess } : undefined }
      : {
          runAsUser: stray([0, 1000]),
          seccompProfile: stray([...PROFILES, undefined], level === hardenedAt ? PROFILES[0] : undefined),
          appArmorProfile: usesAnnotations ? undefined : stray(PROFILES),
          seLinuxOptions: stray([
            ...seLinuxTypes.map((type) => ({ type })),
            { user: 'a' },
            { role: 'a' },
            { level: 's0' },
          ]),
        }),
  });

  function linuxContext() {
    const privileged = stray([true, false]);
    return {
      privileged,
      allowPrivilegeEscalation: privileged ? undefined : stray([true, undefined], false),
      procMount: hasOwnUsers ? random.pick(['Default', 'Unmasked']) : stray(['Default']),
      capabilities: {
        drop: stray([undefined, ['NET_RAW'], ['all'], ['KILL', 'ALL']], ['ALL']),
        add: random.chance(0.2) ? [random.pick(['NET_BIND_SERVICE', random.pick(CAPABILITIES)])] : undefined,
      },
    };
  }

  const handlers = ['', ...since(34, ['db'])].flatMap((host) => [
    { httpGet: { host, port: 80 } },
    { tcpSocket: { host, port: 80 } },
  ]);
  const container = (containerName, port, isInit = false) => ({
    name: containerName,
    image: 'app:1',
    ports: stray([0, port].map((hostPort) => [{ containerPort: port, hostPort }])),
    securityContext: { ...sharedContext('container'), ...(!isWindows && linuxContext()) },
    ...(!isInit && {
      [random.pick(['livenessProbe', 'readinessProbe', 'startupProbe'])]: stray(handlers),
      lifecycle: { [random.pick(['postStart', 'preStop'])]: stray(handlers) },
    }),
  });

  // A pod on the node's network or IPC namespace may not set their sysctls.
  const hostIPC = !isWindows && !hasOwnUsers && stray([true, false]);
  const setsSysctl = !isWindows && !hostNetwork && !hostIPC && random.chance(0.2);
  const sysctl = random.pick([...SYSCTLS, ...since(32, ['net.ipv4.tcp_rmem', 'net.ipv4.tcp_wmem'])]);
  const appArmor = random.pick(['runtime/default', 'unconfined', 'localhost/a']);
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      annotations:
        usesAnnotations && !isWindows
          ? { 'container.apparmor.security.beta.kubernetes.io/app': appArmor }
          : undefined,
    },
    spec: {
      os: isWindows ? { name: 'windows' } : stray([{ name: 'linux' }]),
      hostUsers: hasOwnUsers ? false : undefined,
      hostNetwork,
      hostIPC,
      hostPID: !isWindows && !hasOwnUsers && stray([true, false]),
      securityContext: {
        ...sharedContext('pod'),
        sysctls: setsSysctl ? [{ name: sysctl, value: '1' }] : undefined,
      },
      volumes: random.chance(0.4) ? [{ name: 'data', ...random.pick(VOLUMES) }] : undefined,
      initContainers: random.chance(0.3) ? [container('setup', 82, true)] : undefined,
      containers: [container('app', 80), ...(random.chance(0.3) ? [container('proxy', 81)] : [])],
    },
  };
  return JSON.parse(JSON.stringify(pod));
}
