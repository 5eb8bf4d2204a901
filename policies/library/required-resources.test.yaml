apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: required-resources }
policies: [required-resources.yaml]
cases:
  - name: admits what is listed
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            resources: { requests: { cpu: 100m, memory: 1Gi }, limits: { memory: 1Gi } }
    expect: { allowed: true }
  - name: names what is missing
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            resources: { requests: { memory: 1Gi } }
    expect:
      allowed: false
      rules: [limits, requests]
      message: [resources.limits.memory, resources.requests.cpu]
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent:2 }]
    expect: { allowed: true }
