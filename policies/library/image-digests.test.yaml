apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: image-digests }
policies: [image-digests.yaml]
cases:
  - name: admits a digest
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: app@sha256:4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f
    expect: { allowed: true }
  - name: denies a tag alone
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: false, rules: [digest], message: has no digest }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent:2 }]
    expect: { allowed: true }
