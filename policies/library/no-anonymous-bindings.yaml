apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-anonymous-bindings
  annotations:
    tallygate.dev/gatekeeper-kind: K8sDisallowAnonymous
spec:
  description: Only the listed roles are granted to callers that anyone can be.
  match: { kinds: [RoleBinding, ClusterRoleBinding] }
  params:
    allowedRoles: ['system:public-info-viewer', 'system:basic-user', 'system:discovery']
    disallowAuthenticated: true
  rules:
    - name: anonymous
      when:
        - { path: object.roleRef, exists: true }
        - { path: object.roleRef.name, notIn: '{{ params.allowedRoles }}' }
      require:
        - none: object.subjects[*].name
          in: ['system:anonymous', 'system:unauthenticated']
      message: role {{ object.roleRef.name }} may not be granted to {{ value }}
    - name: authenticated
      when:
        - { path: params.disallowAuthenticated, equals: true }
        - { path: object.roleRef, exists: true }
        - { path: object.roleRef.name, notIn: '{{ params.allowedRoles }}' }
      require:
        - none: object.subjects[*].name
          equals: 'system:authenticated'
      message: role {{ object.roleRef.name }} may not be granted to {{ value }}
