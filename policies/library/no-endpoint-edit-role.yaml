apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-endpoint-edit-role
  annotations:
    tallygate.dev/gatekeeper-kind: K8sBlockEndpointEditDefaultRole
spec:
  description: The edit role can't write Endpoints, which can send traffic into other namespaces.
  match: { kinds: [ClusterRole] }
  rules:
    - name: endpoints
      when:
        - { path: object.metadata.name, equals: 'system:aggregate-to-edit' }
      require:
        - none: object.rules[*]
          as: rule
          satisfies:
            - { some: 'rule.resources[*]', equals: endpoints }
            - { some: 'rule.verbs[*]', in: [create, patch, update] }
      message: '{{ field }} lets every editor write Endpoints; take endpoints out of it'
