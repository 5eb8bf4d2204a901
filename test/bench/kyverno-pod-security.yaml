# The Pod Security Standards, baseline and then restricted, as Kyverno's patterns and deny rules.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: host-process }
spec:
  rules:
    - name: host-process
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: Windows host processes are not allowed
        pattern:
          spec:
            =(securityContext): &context { =(windowsOptions): { =(hostProcess): false } }
            containers: &each [{ =(securityContext): *context }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: host-namespaces }
spec:
  rules:
    - name: host-namespaces
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: a pod may not share the node's namespaces
        pattern:
          spec:
            =(hostNetwork): false
            =(hostPID): false
            =(hostIPC): false
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: privileged }
spec:
  rules:
    - name: privileged
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: no container may be privileged
        pattern:
          spec:
            containers: &each [{ =(securityContext): { =(privileged): false } }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: baseline-capabilities }
spec:
  rules:
    - name: baseline-capabilities
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: only the default capabilities may be added
        deny:
          conditions:
            any:
              - key: '{{ request.object.spec.[containers, initContainers, ephemeralContainers][].securityContext.capabilities.add[] }}'
                operator: AnyNotIn
                value:
                  [
                    AUDIT_WRITE,
                    CHOWN,
                    DAC_OVERRIDE,
                    FOWNER,
                    FSETID,
                    KILL,
                    MKNOD,
                    NET_BIND_SERVICE,
                    SETFCAP,
                    SETGID,
                    SETPCAP,
                    SETUID,
                    SYS_CHROOT,
                  ]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: host-paths }
spec:
  rules:
    - name: host-paths
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: no volume may be a hostPath
        pattern:
          spec:
            =(volumes): [{ X(hostPath): 'null' }]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: host-ports }
spec:
  rules:
    - name: host-ports
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: no container may take a port of the node
        pattern:
          spec:
            containers: &each [{ =(ports): [{ =(hostPort): 0 }] }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: apparmor }
spec:
  rules:
    - name: apparmor
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: AppArmor may not be turned off
        pattern:
          spec:
            =(securityContext): &context { =(appArmorProfile): { type: RuntimeDefault | Localhost } }
            containers: &each [{ =(securityContext): *context }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: selinux }
spec:
  rules:
    - name: selinux
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: SELinux options may name only a container's type
        pattern:
          spec:
            =(securityContext):
              &context {
                =(seLinuxOptions):
                  {
                    =(type): container_t | container_init_t | container_kvm_t | container_engine_t,
                    X(user): 'null',
                    X(role): 'null',
                  },
              }
            containers: &each [{ =(securityContext): *context }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: proc-mount }
spec:
  rules:
    - name: proc-mount
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: /proc must keep its masks
        pattern:
          spec:
            containers: &each [{ =(securityContext): { =(procMount): Default } }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: baseline-seccomp }
spec:
  rules:
    - name: baseline-seccomp
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: seccomp may not be turned off
        pattern:
          spec:
            =(securityContext): &context { =(seccompProfile): { =(type): RuntimeDefault | Localhost } }
            containers: &each [{ =(securityContext): *context }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: sysctls }
spec:
  rules:
    - name: sysctls
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: only safe sysctls may be set
        deny:
          conditions:
            any:
              - key: '{{ request.object.spec.securityContext.sysctls[].name || `[]` }}'
                operator: AnyNotIn
                value:
                  [
                    kernel.shm_rmid_forced,
                    net.ipv4.ip_local_port_range,
                    net.ipv4.ip_local_reserved_ports,
                    net.ipv4.ip_unprivileged_port_start,
                    net.ipv4.ping_group_range,
                    net.ipv4.tcp_syncookies,
                    net.ipv4.tcp_fin_timeout,
                    net.ipv4.tcp_keepalive_time,
                    net.ipv4.tcp_keepalive_intvl,
                    net.ipv4.tcp_keepalive_probes,
                  ]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: volume-types }
spec:
  rules:
    - name: volume-types
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: a volume is of a type that is not allowed
        foreach:
          - list: request.object.spec.volumes || `[]`
            deny:
              conditions:
                any:
                  - key: '{{ keys(element) }}'
                    operator: AnyNotIn
                    value:
                      [
                        name,
                        configMap,
                        csi,
                        downwardAPI,
                        emptyDir,
                        ephemeral,
                        persistentVolumeClaim,
                        projected,
                        secret,
                      ]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: privilege-escalation }
spec:
  rules:
    - name: privilege-escalation
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: each container must turn privilege escalation off
        pattern:
          spec:
            containers: &each [{ securityContext: { allowPrivilegeEscalation: false } }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: non-root }
spec:
  rules:
    - name: non-root
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: the pod or each container must set runAsNonRoot
        anyPattern:
          - spec:
              securityContext: &set { runAsNonRoot: true }
              containers: &inheriting [{ =(securityContext): { =(runAsNonRoot): true } }]
              =(initContainers): *inheriting
              =(ephemeralContainers): *inheriting
          - spec:
              containers: &setting [{ securityContext: *set }]
              =(initContainers): *setting
              =(ephemeralContainers): *setting
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: non-root-user }
spec:
  rules:
    - name: non-root-user
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: runAsUser may not be 0
        pattern:
          spec:
            =(securityContext): &context { =(runAsUser): '>0' }
            containers: &each [{ =(securityContext): *context }]
            =(initContainers): *each
            =(ephemeralContainers): *each
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: restricted-seccomp }
spec:
  rules:
    - name: restricted-seccomp
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: the pod or each container must name a seccomp profile
        anyPattern:
          - spec:
              securityContext: &set { seccompProfile: { type: RuntimeDefault | Localhost } }
              containers:
                &inheriting [
                  { =(securityContext): { =(seccompProfile): { =(type): RuntimeDefault | Localhost } } },
                ]
              =(initContainers): *inheriting
              =(ephemeralContainers): *inheriting
          - spec:
              containers: &setting [{ securityContext: *set }]
              =(initContainers): *setting
              =(ephemeralContainers): *setting
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: restricted-capabilities }
spec:
  rules:
    - name: restricted-capabilities
      match: { any: [{ resources: { kinds: [Pod] } }] }
      validate:
        failureAction: Enforce
        message: each container must drop ALL, and may add only NET_BIND_SERVICE
        foreach:
          - list: request.object.spec.[containers, initContainers, ephemeralContainers][]
            deny:
              conditions:
                any:
                  - key: '{{ element.securityContext.capabilities.add || `[]` }}'
                    operator: AnyNotIn
                    value: [NET_BIND_SERVICE]
                  - key: [ALL]
                    operator: AnyNotIn
                    value: '{{ element.securityContext.capabilities.drop || `[]` }}'
