apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: container-limits }
policies: [container-limits.yaml]
cases:
  - name: admits limits at the ceiling
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            resources: { limits: { cpu: 2000m, memory: 4Gi } }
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
            resources: { limits: { cpu: 2100m, memory: 1Gi } }
    expect: { allowed: false, rules: [cpu], message: at most }
  - name: denies no limits
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: false, rules: [cpu, memory] }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent:2 }]
    expect: { allowed: true }
