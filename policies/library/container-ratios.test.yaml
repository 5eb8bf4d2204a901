apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: container-ratios }
policies: [container-ratios.yaml]
cases:
  - name: admits the ratio itself
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            resources:
              requests: { cpu: 300m, memory: 1Gi }
              limits: { cpu: 900m, memory: 3Gi }
    params: { ratio: 3, cpuRatio: 3 }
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
            resources:
              requests: { cpu: 100m, memory: 1Gi }
              limits: { cpu: 401m, memory: 2049Mi }
    expect: { allowed: false, rules: [cpu, memory], message: more than 4 times }
  - name: denies limits without requests
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            resources: { limits: { cpu: 1, memory: 1Gi } }
    expect: { allowed: false, rules: [stated], message: requests.cpu }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent:2 }]
    expect: { allowed: true }
