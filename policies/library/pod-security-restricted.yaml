apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: pod-security-restricted
spec:
  description: The restricted Pod Security Standard, as of Kubernetes 1.34. It includes the baseline.
  match: { kinds: [Pod], podTemplates: true }
  rules:
    - name: host-process
      require:
        - { path: object.spec.securityContext.windowsOptions.hostProcess, notEquals: true }
        - { none: 'containers[*].securityContext.windowsOptions.hostProcess', equals: true }
      message: HostProcess containers are not allowed; remove {{ field }}
    - name: host-namespaces
      require:
        - { path: object.spec.hostNetwork, notEquals: true }
        - { path: object.spec.hostPID, notEquals: true }
        - { path: object.spec.hostIPC, notEquals: true }
      message: pods may not share a namespace with their node; remove {{ field }}
    - name: privileged
      require:
        - { none: 'containers[*].securityContext.privileged', equals: true }
      message: privileged containers are not allowed; remove {{ field }}
    - name: host-ports
      require:
        - { every: 'containers[*].ports[*].hostPort ?? 0', equals: 0 }
      message: host ports are not allowed; remove {{ field }}
    - name: probe-hosts
      forEach: { path: 'containers[*]', as: container }
      require:
        - { path: "container.livenessProbe.httpGet.host ?? ''", equals: '' }
        - { path: "container.livenessProbe.tcpSocket.host ?? ''", equals: '' }
        - { path: "container.readinessProbe.httpGet.host ?? ''", equals: '' }
        - { path: "container.readinessProbe.tcpSocket.host ?? ''", equals: '' }
        - { path: "container.startupProbe.httpGet.host ?? ''", equals: '' }
        - { path: "container.startupProbe.tcpSocket.host ?? ''", equals: '' }
        - { every: "container.lifecycle.*.httpGet.host ?? ''", equals: '' }
        - { every: "container.lifecycle.*.tcpSocket.host ?? ''", equals: '' }
      message: probes and hooks may reach only their own pod; remove {{ field }}
    - name: apparmor
      require:
        - { path: object.spec.securityContext.appArmorProfile.type, notEquals: Unconfined }
        - { none: 'containers[*].securityContext.appArmorProfile.type', equals: Unconfined }
        - cel: |-
            object.metadata.?annotations.orValue({}).all(key,
              !key.startsWith('container.apparmor.security.beta.kubernetes.io/') ||
              object.metadata.annotations[key].matches('^(runtime/default)?$|^localhost/'))
      message: AppArmor may not be turned off; use the runtime's default profile or a local one
    - name: selinux
      variables:
        - name: options
          cel: |-
            [object.spec.?securityContext.?seLinuxOptions.orValue({})] +
            containers.map(container, container.?securityContext.?seLinuxOptions.orValue({}))
      require:
        - every: variables.options[*].type ?? ''
          in: ['', container_t, container_init_t, container_kvm_t, container_engine_t]
          message: the SELinux type {{ value }} is not allowed
        - every: variables.options[*].user ?? ''
          equals: ''
          message: seLinuxOptions may not set a user
        - every: variables.options[*].role ?? ''
          equals: ''
          message: seLinuxOptions may not set a role
    - name: proc-mount
      require:
        - { every: "containers[*].securityContext.procMount ?? 'Default'", equals: Default }
      message: '{{ field }} must be Default'
    - name: sysctls
      require:
        - every: object.spec.securityContext.sysctls[*].name
          in:
            - kernel.shm_rmid_forced
            - net.ipv4.ip_local_port_range
            - net.ipv4.ip_local_reserved_ports
            - net.ipv4.ip_unprivileged_port_start
            - net.ipv4.ping_group_range
            - net.ipv4.tcp_fin_timeout
            - net.ipv4.tcp_keepalive_intvl
            - net.ipv4.tcp_keepalive_probes
            - net.ipv4.tcp_keepalive_time
            - net.ipv4.tcp_rmem
            - net.ipv4.tcp_syncookies
            - net.ipv4.tcp_wmem
      message: the sysctl {{ value }} is not one of the safe ones
    - name: volume-types
      require:
        - every: object.spec.volumes[*].*~
          in:
            [
              name,
              configMap,
              csi,
              downwardAPI,
              emptyDir,
              ephemeral,
              image,
              persistentVolumeClaim,
              projected,
              secret,
            ]
      message: volumes of type {{ value }} are not allowed
    - name: non-root
      require:
        - { path: object.spec.securityContext.runAsNonRoot, notEquals: false }
        - every: containers[*].securityContext.runAsNonRoot ?? object.spec.securityContext.runAsNonRoot
          equals: true
      message: '{{ field }} must be true; the pod can set it for all of its containers'
    - name: non-root-user
      require:
        - { path: object.spec.securityContext.runAsUser, notEquals: 0 }
        - { none: 'containers[*].securityContext.runAsUser', equals: 0 }
      message: '{{ field }} may not be 0'
    # A Windows pod can't set the fields that the remaining rules ask for.
    - name: privilege-escalation
      when:
        - { path: object.spec.os.name, notEquals: windows }
      require:
        - { every: 'containers[*].securityContext.allowPrivilegeEscalation', equals: false }
      message: '{{ field }} must be false'
    - name: capabilities
      forEach: { path: 'containers[*]', as: container }
      when:
        - { path: object.spec.os.name, notEquals: windows }
      require:
        - some: container.securityContext.capabilities.drop[*]
          equals: ALL
          message: container {{ container.name }} must list ALL in securityContext.capabilities.drop
        - every: container.securityContext.capabilities.add[*]
          equals: NET_BIND_SERVICE
          message: the capability {{ value }} may not be added
    - name: seccomp
      when:
        - { path: object.spec.os.name, notEquals: windows }
      require:
        - { path: object.spec.securityContext.seccompProfile.type, notEquals: Unconfined }
        - every: containers[*].securityContext.seccompProfile.type ?? object.spec.securityContext.seccompProfile.type
          in: [RuntimeDefault, Localhost]
      message: '{{ field }} must be RuntimeDefault or Localhost; the pod can set it for all of its containers'
