apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: container-limits
  annotations:
    tallygate.dev/gatekeeper-kind: K8sContainerLimits
spec:
  description: Containers have CPU and memory limits, up to a ceiling.
  match: { kinds: [Pod] }
  params:
    cpu: '2'
    memory: 4Gi
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: cpu
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.resources.limits.cpu, atMost: '{{ params.cpu }}' }
    - name: memory
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.resources.limits.memory, atMost: '{{ params.memory }}' }
