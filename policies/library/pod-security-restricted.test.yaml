apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: pod-security-restricted }
policies: [pod-security-restricted.yaml]
cases:
  - name: admits a hardened pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
    expect: { allowed: true }
  - name: denies a plain pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect:
      allowed: false
      rules: [non-root, privilege-escalation, capabilities, seccomp]
  - name: asks less of a Windows pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        os: { name: windows }
        securityContext: { runAsNonRoot: true }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: true }
  - name: denies user 0
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
              runAsUser: 0
    expect: { allowed: false, rules: [non-root-user] }
  - name: denies an NFS volume
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, nfs: { server: files, path: / } }]
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
    expect: { allowed: false, rules: [volume-types], message: type nfs }
  - name: denies a HostProcess container
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
              windowsOptions: { hostProcess: true }
    expect: { allowed: false, rules: [host-process] }
  - name: denies the node's network
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        hostNetwork: true
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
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
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
              privileged: true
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
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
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
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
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
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
              appArmorProfile: { type: Unconfined }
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
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
              seLinuxOptions: { type: spc_t }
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
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
              procMount: Unmasked
    expect: { allowed: false, rules: [proc-mount] }
  - name: denies an unsafe sysctl
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { sysctls: [{ name: kernel.msgmax, value: '1' }] }
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: RuntimeDefault }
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
            securityContext:
              runAsNonRoot: true
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
              seccompProfile: { type: Unconfined }
    expect: { allowed: false, rules: [seccomp] }
