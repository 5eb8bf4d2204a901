apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: ephemeral-storage-limit }
policies: [ephemeral-storage-limit.yaml]
cases:
  - name: admits a limit under the ceiling
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            resources: { limits: { ephemeral-storage: 500Mi } }
    expect: { allowed: true }
  - name: denies more
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            resources: { limits: { ephemeral-storage: 3Gi } }
    expect: { allowed: false, rules: [ephemeral-storage] }
  - name: denies no limit
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: false, rules: [ephemeral-storage] }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent:2 }]
    expect: { allowed: true }
