apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: required-resources
  annotations:
    tallygate.dev/gatekeeper-kind: K8sRequiredResources
spec:
  description: Containers state the listed limits and requests.
  match: { kinds: [Pod] }
  params:
    limits: [memory]
    requests: [cpu, memory]
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: limits
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { every: 'params.limits[*]', in: '{{ container.resources.limits.*~ }}' }
      message: container {{ container.name }} needs resources.limits.{{ value }}
    - name: requests
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { every: 'params.requests[*]', in: '{{ container.resources.requests.*~ }}' }
      message: container {{ container.name }} needs resources.requests.{{ value }}
