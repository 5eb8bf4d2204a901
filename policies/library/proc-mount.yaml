apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: proc-mount
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPProcMount
spec:
  description: Containers keep the default masks on /proc.
  match: { kinds: [Pod] }
  params:
    procMount: Default # Unmasked allows either
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: masked
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: params.procMount, notEquals: Unmasked }
        - { path: container.securityContext.procMount, exists: true }
      require:
        - { path: container.securityContext.procMount, matches: '(?i)^default$' }
      message: container {{ container.name }} has procMount {{ value }}; only Default is allowed
