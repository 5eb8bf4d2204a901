apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: users-and-groups }
policies: [users-and-groups.yaml]
cases:
  - name: admits ids in range
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { runAsGroup: 1000, fsGroup: 2000, supplementalGroups: [3000] }
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { runAsUser: 1000 }
    expect: { allowed: true }
  - name: lets the container's user win
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { runAsUser: 1000 }
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { runAsUser: 0 }
    expect: { allowed: false, rules: [user] }
  - name: denies the root group
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext:
          runAsUser: 1000
          runAsGroup: 0
          fsGroup: 0
          supplementalGroups: [1000, 0]
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [group, fs-group, supplemental-groups] }
  - name: can ask for any user but root
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    params: { runAsUser: { rule: MustRunAsNonRoot } }
    expect: { allowed: false, rules: [non-root] }
