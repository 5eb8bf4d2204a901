apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-wildcard-ingress
  annotations:
    tallygate.dev/gatekeeper-kind: K8sBlockWildcardIngress
spec:
  description: Every Ingress rule names one host, so that it can't take others' traffic.
  match: { kinds: [Ingress] }
  rules:
    - name: host
      require:
        - every: object.spec.rules[*].host
          matches: ^[^*]+$
      message: '{{ field }} must name one host, with no wildcard'
