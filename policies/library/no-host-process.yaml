apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-host-process
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPHostProcess
spec:
  description: No Windows container runs as a process of its node.
  match: { kinds: [Pod] }
  params:
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: pod
      require:
        - { path: object.spec.securityContext.windowsOptions.hostProcess, notEquals: true }
      message: HostProcess pods are not allowed; remove {{ field }}
    - name: container
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - { path: container.securityContext.windowsOptions.hostProcess, notEquals: true }
      message: HostProcess containers are not allowed; remove {{ field }}
