apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: fs-group }
policies: [fs-group.yaml]
cases:
  - name: admits a group in range
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { fsGroup: 2000 }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: true }
  - name: admits none
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies the root group
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { fsGroup: 0 }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [range] }
  - name: can require one
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    params: { rule: MustRunAs, ranges: [{ min: 1000, max: 2000 }] }
    expect: { allowed: false, rules: [set] }
