apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: capabilities
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPCapabilities
spec:
  description: Containers add only the listed capabilities, and drop the required ones.
  match: { kinds: [Pod] }
  params:
    # In upper case. "*" allows any.
    allowedCapabilities: [NET_BIND_SERVICE]
    requiredDropCapabilities: [NET_RAW]
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: add
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { none: 'params.allowedCapabilities[*]', equals: '*' }
      require:
        - every: container.securityContext.capabilities.add[*]
          as: capability
          satisfies:
            - cel: capability.upperAscii() in params.allowedCapabilities
          message: container {{ container.name }} may not add the capability {{ capability }}
    - name: drop
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { none: 'variables.dropped[*]', equals: ALL }
      variables:
        - name: dropped
          cel: container.?securityContext.?capabilities.?drop.orValue([]).map(name, name.upperAscii())
      require:
        - { every: 'params.requiredDropCapabilities[*]', in: '{{ variables.dropped }}' }
      message: container {{ container.name }} must list {{ value }} in securityContext.capabilities.drop
