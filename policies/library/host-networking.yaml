apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: host-networking
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPHostNetworkingPorts
spec:
  description: Pods stay off their node's network, and use host ports only in a range.
  match: { kinds: [Pod] }
  params:
    hostNetwork: false
    min: 8000
    max: 9000
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: network
      when:
        - { path: params.hostNetwork, notEquals: true }
      require:
        - { path: object.spec.hostNetwork, notEquals: true }
      message: pods may not use their node's network; remove {{ field }}
    - name: ports
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - every: container.ports[?(@.hostPort)].hostPort
          atLeast: '{{ params.min ?? 0 }}'
          atMost: '{{ params.max ?? 65535 }}'
      message: host port {{ value }} is outside {{ params.min ?? 0 }} to {{ params.max ?? 65535 }}
