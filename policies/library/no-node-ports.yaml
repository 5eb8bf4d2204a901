apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-node-ports
  annotations:
    tallygate.dev/gatekeeper-kind: K8sBlockNodePort
spec:
  description: No Service is of type NodePort.
  match: { kinds: [Service] }
  rules:
    - name: type
      require:
        - { path: object.spec.type, notEquals: NodePort }
      message: Services of type NodePort are not allowed; use ClusterIP behind an Ingress
