apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: seccomp-profiles
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPSeccompV2
spec:
  description: Containers have a seccomp profile of one of the listed types.
  match: { kinds: [Pod] }
  params:
    allowedProfiles: [RuntimeDefault, Localhost]
    allowedLocalhostFiles: [profiles/*]
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: type
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - path: container.securityContext.seccompProfile.type ?? object.spec.securityContext.seccompProfile.type ?? 'not configured'
          like: '{{ params.allowedProfiles }}'
      message: 'the seccomp profile of container {{ container.name }} is {{ value }}; use one of: {{ params.allowedProfiles }}'
    - name: file
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - path: container.securityContext.seccompProfile.type ?? object.spec.securityContext.seccompProfile.type
          equals: Localhost
      require:
        - path: container.securityContext.seccompProfile.localhostProfile ?? object.spec.securityContext.seccompProfile.localhostProfile ?? ''
          like: '{{ params.allowedLocalhostFiles }}'
      message: 'container {{ container.name }} uses the seccomp file {{ value }}; use one of: {{ params.allowedLocalhostFiles }}'
