apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-privileged-containers
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPPrivilegedContainer
spec:
  description: No container is privileged.
  match: { kinds: [Pod] }
  params:
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: privileged
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.securityContext.privileged, notEquals: true }
      message: container {{ container.name }} may not be privileged
