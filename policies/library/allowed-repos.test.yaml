apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: allowed-repos }
policies: [allowed-repos.yaml]
cases:
  - name: admits a listed repository
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies another
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: docker.io/nginx:1.29 }] }
    expect: { allowed: false, rules: [repository], message: docker.io/nginx:1.29 }
  - name: checks init containers
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        initContainers: [{ name: setup, image: busybox }]
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [repository] }
