apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-privileged-containers }
policies: [no-privileged-containers.yaml]
cases:
  - name: admits a plain pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies a privileged container
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { privileged: true }
    expect: { allowed: false, rules: [privileged], message: container app }
  - name: denies a privileged debugger
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        ephemeralContainers:
          - { name: debug, image: busybox, securityContext: { privileged: true } }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    subresource: ephemeralcontainers
    expect: { allowed: false, rules: [privileged], message: container debug }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/system/agent:2
            securityContext: { privileged: true }
    expect: { allowed: true }
