apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-host-namespaces
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPHostNamespace
spec:
  description: Pods don't share their node's process or IPC namespace.
  match: { kinds: [Pod] }
  rules:
    - name: namespaces
      require:
        - { path: object.spec.hostPID, notEquals: true }
        - { path: object.spec.hostIPC, notEquals: true }
      message: pods may not share a namespace with their node; remove {{ field }}
