apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: selinux-options
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPSELinuxV2
spec:
  description: Whatever SELinux options a pod or container sets agree with one of the listed sets.
  match: { kinds: [Pod] }
  params:
    allowedSELinuxOptions:
      - { user: system_u, role: system_r, type: container_t, level: 's0:c100,c200' }
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: pod
      when:
        - { path: object.spec.securityContext.seLinuxOptions, exists: true }
      require:
        - cel: |-
            params.allowedSELinuxOptions.exists(allowed,
              object.spec.securityContext.seLinuxOptions.all(key,
                key in allowed && allowed[key] == object.spec.securityContext.seLinuxOptions[key]))
      message: "the pod's SELinux options agree with none of: {{ params.allowedSELinuxOptions }}"
    - name: container
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: container.securityContext.seLinuxOptions, exists: true }
      require:
        - cel: |-
            params.allowedSELinuxOptions.exists(allowed,
              container.securityContext.seLinuxOptions.all(key,
                key in allowed && allowed[key] == container.securityContext.seLinuxOptions[key]))
      message: 'the SELinux options of container {{ container.name }} agree with none of: {{ params.allowedSELinuxOptions }}'
