apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-host-namespaces }
policies: [no-host-namespaces.yaml]
cases:
  - name: admits a plain pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies hostPID
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        hostPID: true
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [namespaces], message: spec.hostPID }
