apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-privilege-escalation
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPAllowPrivilegeEscalationContainer
spec:
  description: No process can gain more privileges than its parent.
  match: { kinds: [Pod] }
  params:
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: escalation
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.securityContext.allowPrivilegeEscalation, equals: false }
      message: container {{ container.name }} must set securityContext.allowPrivilegeEscalation to false
