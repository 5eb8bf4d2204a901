apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: disallowed-repos }
policies: [disallowed-repos.yaml]
cases:
  - name: admits other repositories
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies a listed one
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: k8s.gcr.io/pause:3.9 }] }
    expect: { allowed: false, rules: [repository], message: k8s.gcr.io/ }
