apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-interactive-containers
  annotations:
    tallygate.dev/gatekeeper-kind: K8sDisallowInteractiveTTY
spec:
  description: Containers have no standard input and no terminal.
  match: { kinds: [Pod] }
  params:
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: interactive
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.stdin, notEquals: true }
        - { path: container.tty, notEquals: true }
      message: container {{ container.name }} may not be interactive; remove {{ field }}
