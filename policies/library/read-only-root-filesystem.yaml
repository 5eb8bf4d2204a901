apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: read-only-root-filesystem
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPReadOnlyRootFilesystem
spec:
  description: Containers can't write to their root filesystem.
  match: { kinds: [Pod] }
  params:
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: read-only
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.securityContext.readOnlyRootFilesystem, equals: true }
      message: container {{ container.name }} must set securityContext.readOnlyRootFilesystem to true
