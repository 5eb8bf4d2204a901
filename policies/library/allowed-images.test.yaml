apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: allowed-images }
policies: [allowed-images.yaml]
cases:
  - name: admits what a pattern covers
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: admits an exact entry
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: busybox:1.37 }] }
    expect: { allowed: true }
  - name: denies another tag of an exact entry
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: busybox:1.36 }] }
    expect: { allowed: false, rules: [image], message: busybox:1.36 }
