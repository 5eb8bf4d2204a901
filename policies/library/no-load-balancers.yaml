apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-load-balancers
  annotations:
    tallygate.dev/gatekeeper-kind: K8sBlockLoadBalancer
spec:
  description: No Service is of type LoadBalancer.
  match: { kinds: [Service] }
  rules:
    - name: type
      require:
        - { path: object.spec.type, notEquals: LoadBalancer }
      message: Services of type LoadBalancer are not allowed; use ClusterIP behind an Ingress
