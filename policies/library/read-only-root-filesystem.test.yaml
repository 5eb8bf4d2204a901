apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: read-only-root-filesystem }
policies: [read-only-root-filesystem.yaml]
cases:
  - name: admits true
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { readOnlyRootFilesystem: true }
    expect: { allowed: true }
  - name: denies the default
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: false, rules: [read-only] }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent:2 }]
    expect: { allowed: true }
