apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: container-requests
  annotations:
    tallygate.dev/gatekeeper-kind: K8sContainerRequests
spec:
  description: Containers have CPU and memory requests, up to a ceiling.
  match: { kinds: [Pod] }
  params:
    cpu: '1'
    memory: 2Gi
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: cpu
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.resources.requests.cpu, atMost: '{{ params.cpu }}' }
    - name: memory
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.resources.requests.memory, atMost: '{{ params.memory }}' }
