apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: disallowed-tags }
policies: [disallowed-tags.yaml]
cases:
  - name: admits a version
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies a listed tag
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: nginx:latest }] }
    expect: { allowed: false, rules: [tag], message: the tag latest }
  - name: does not take a port for a tag
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com:5000/app }] }
    expect: { allowed: false, rules: [tagged], message: has no tag }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent }]
    expect: { allowed: true }
