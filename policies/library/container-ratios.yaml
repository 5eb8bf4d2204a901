apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: container-ratios
  annotations:
    tallygate.dev/gatekeeper-kind: K8sContainerRatios
spec:
  description: A container's limits are at most so many times its requests.
  match: { kinds: [Pod] }
  params:
    ratio: 2 # for memory
    cpuRatio: 4
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: stated
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.resources.requests.cpu, atLeast: 0 }
        - { path: container.resources.requests.memory, atLeast: 0 }
        - { path: container.resources.limits.cpu, atLeast: 0 }
        - { path: container.resources.limits.memory, atLeast: 0 }
      message: '{{ field }} must be set to a quantity'
    - name: cpu
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: container.resources.requests.cpu, atLeast: 0 }
        - { path: container.resources.limits.cpu, atLeast: 0 }
      require:
        # The last factor absorbs rounding: in floating point, 3 times 0.3 is less than 0.9.
        - cel: >-
            quantity(container.resources.limits.cpu).asApproximateFloat() <=
            quantity(container.resources.requests.cpu).asApproximateFloat() * double(params.cpuRatio) * (1.0 + 1e-14)
      message: container {{ container.name }} has a CPU limit of more than {{ params.cpuRatio }} times its request
    - name: memory
      forEach: { path: 'workloadContainers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: container.resources.requests.memory, atLeast: 0 }
        - { path: container.resources.limits.memory, atLeast: 0 }
      require:
        - cel: >-
            quantity(container.resources.limits.memory).asApproximateFloat() <=
            quantity(container.resources.requests.memory).asApproximateFloat() * double(params.ratio) * (1.0 + 1e-14)
      message: container {{ container.name }} has a memory limit of more than {{ params.ratio }} times its request
