apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-endpoint-edit-role }
policies: [no-endpoint-edit-role.yaml]
cases:
  - name: admits reading Endpoints
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: { name: system:aggregate-to-edit }
      rules:
        - { resources: [endpoints], verbs: [get] }
        - { resources: [pods], verbs: [create] }
    expect: { allowed: true }
  - name: denies writing them
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: { name: system:aggregate-to-edit }
      rules: [{ resources: [pods, endpoints], verbs: [patch] }]
    expect: { allowed: false, rules: [endpoints], message: 'rules[0]' }
  - name: leaves other roles alone
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: { name: app }
      rules: [{ resources: [endpoints], verbs: [patch] }]
    expect: { allowed: true }
