apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: unique-ingress-host
  annotations:
    tallygate.dev/gatekeeper-kind: K8sUniqueIngressHost
spec:
  description: No two Ingresses have the same host.
  match: { kinds: [Ingress] }
  rules:
    - name: host
      unique:
        keys: ['object.spec.rules[*].host']
        compare: Hostname
      message: host {{ key }} is already used by Ingress {{ holder }}
