apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-interactive-containers }
policies: [no-interactive-containers.yaml]
cases:
  - name: admits a plain container
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies a terminal
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/app:1.4, tty: true }]
    expect:
      allowed: false
      rules: [interactive]
      message: spec.containers[0].tty
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - { name: app, image: registry.example.com/system/agent:2, stdin: true }
    expect: { allowed: true }
