# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: hostname-convention
spec:
  description: A tenant's hosts lie below its namespace's own domain.
  params: { domain: example.com }
  match:
    kinds: [Ingress]
    namespaceSelector:
      matchExpressions: [{ key: example.com/tenant, operator: Exists }]
  rules:
    - name: own-domain
      message: the host {{ value }} must end in .{{ namespace }}.{{ params.domain }}
      require:
        # A rule without a host fails too, since it would catch every host.
        - every: object.spec.rules[*].host
          endsWith: .{{ namespace }}.{{ params.domain }}
        - every: object.spec.tls[*].hosts[*]
          endsWith: .{{ namespace }}.{{ params.domain }}
