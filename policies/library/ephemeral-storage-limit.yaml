apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: ephemeral-storage-limit
  annotations:
    tallygate.dev/gatekeeper-kind: K8sContainerEphemeralStorageLimit
spec:
  description: Containers have an ephemeral storage limit, up to a ceiling.
  match: { kinds: [Pod] }
  params:
    ephemeral-storage: 2Gi
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: ephemeral-storage
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.resources.limits.ephemeral-storage, atMost: '{{ params.ephemeral-storage }}' }
