apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: container-requests }
policies: [container-requests.yaml]
cases:
  - name: admits requests at the ceiling
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            resources: { requests: { cpu: 1000m, memory: 2Gi } }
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
            resources: { requests: { cpu: 100m, memory: 3Gi } }
    expect: { allowed: false, rules: [memory], message: at most }
  - name: denies no requests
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
