# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: restricted-tolerations
spec:
  description: Only the platform's pods may tolerate the taint of the special nodes.
  match: { kinds: [Pod], podTemplates: true, excludeNamespaces: [kube-system, platform-*] }
  rules:
    - name: system-nodes
      require:
        - none: object.spec.tolerations[*].key
          in: [special-nodes]
        - every: object.spec.tolerations[*].key
          exists: true
          message: a toleration without a key tolerates every taint; name the key
