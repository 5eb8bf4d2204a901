apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: sysctls
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPForbiddenSysctls
spec:
  description: Pods set only allowed sysctls, and no forbidden one.
  match: { kinds: [Pod] }
  params:
    allowedSysctls: [net.*, kernel.shm_rmid_forced]
    forbiddenSysctls: [net.core.*]
  rules:
    - name: forbidden
      require:
        - { none: 'object.spec.securityContext.sysctls[*].name', like: '{{ params.forbiddenSysctls }}' }
      message: the sysctl {{ value }} is forbidden
    - name: allowed
      require:
        - { every: 'object.spec.securityContext.sysctls[*].name', like: '{{ params.allowedSysctls }}' }
      message: 'the sysctl {{ value }} is not among those allowed: {{ params.allowedSysctls }}'
