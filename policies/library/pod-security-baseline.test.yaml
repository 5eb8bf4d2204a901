apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: pod-security-baseline }
policies: [pod-security-baseline.yaml]
cases:
  - name: admits a plain pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies a HostProcess container
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { windowsOptions: { hostProcess: true } }
    expect: { allowed: false, rules: [host-process] }
  - name: denies the node's network
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        hostNetwork: true
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [host-namespaces], message: spec.hostNetwork }
  - name: denies a privileged container
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { privileged: true }
    expect: { allowed: false, rules: [privileged] }
  - name: denies a host port
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            ports: [{ containerPort: 80, hostPort: 80 }]
    expect: { allowed: false, rules: [host-ports] }
  - name: denies a probe of another host
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            livenessProbe: { tcpSocket: { host: db, port: 80 } }
    expect: { allowed: false, rules: [probe-hosts] }
  - name: denies turning AppArmor off
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { appArmorProfile: { type: Unconfined } }
    expect: { allowed: false, rules: [apparmor] }
  - name: denies a privileged SELinux type
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { seLinuxOptions: { type: spc_t } }
    expect: { allowed: false, rules: [selinux], message: spc_t }
  - name: denies an unmasked /proc
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { procMount: Unmasked }
    expect: { allowed: false, rules: [proc-mount] }
  - name: denies an unsafe sysctl
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { sysctls: [{ name: kernel.msgmax, value: '1' }] }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [sysctls], message: kernel.msgmax }
  - name: denies turning seccomp off
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { seccompProfile: { type: Unconfined } }
    expect: { allowed: false, rules: [seccomp] }
  - name: denies a hostPath volume
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, hostPath: { path: /etc } }]
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [host-paths] }
  - name: denies SYS_ADMIN
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { capabilities: { add: [CHOWN, SYS_ADMIN] } }
    expect: { allowed: false, rules: [capabilities], message: SYS_ADMIN }
  - name: judges a workload's template
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec: { template: { spec: { hostPID: true, containers: [{ name: app }] } } }
    expect: { allowed: false, rules: [host-namespaces] }
