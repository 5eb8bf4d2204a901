apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: external-ips
  annotations:
    tallygate.dev/gatekeeper-kind: K8sExternalIPs
spec:
  description: Services use only the listed external IPs, since one can intercept traffic to any address.
  match: { kinds: [Service] }
  params:
    allowedIPs: [203.0.113.10]
  rules:
    - name: address
      require:
        - { every: 'object.spec.externalIPs[*]', in: '{{ params.allowedIPs }}' }
      message: external IP {{ value }} is not allowed
