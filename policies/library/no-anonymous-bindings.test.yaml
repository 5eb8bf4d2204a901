apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-anonymous-bindings }
policies: [no-anonymous-bindings.yaml]
cases:
  - name: admits a named group
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: { name: app }
      roleRef: { kind: ClusterRole, name: view }
      subjects: [{ kind: Group, name: developers }]
    expect: { allowed: true }
  - name: admits a listed role
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: { name: app }
      roleRef: { kind: ClusterRole, name: system:public-info-viewer }
      subjects: [{ kind: Group, name: system:unauthenticated }]
    expect: { allowed: true }
  - name: denies anonymous callers
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: { name: app }
      roleRef: { kind: ClusterRole, name: view }
      subjects: [{ kind: Group, name: system:unauthenticated }]
    expect: { allowed: false, rules: [anonymous], message: role view }
  - name: denies everyone who has signed in
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: { name: app }
      roleRef: { kind: ClusterRole, name: view }
      subjects: [{ kind: Group, name: system:authenticated }]
    expect: { allowed: false, rules: [authenticated] }
