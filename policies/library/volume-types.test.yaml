apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: volume-types }
policies: [volume-types.yaml]
cases:
  - name: admits a listed type
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, emptyDir: {} }]
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: true }
  - name: denies another
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, hostPath: { path: /etc } }]
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [type], message: type hostPath }
