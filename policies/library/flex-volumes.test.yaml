apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: flex-volumes }
policies: [flex-volumes.yaml]
cases:
  - name: admits a listed driver
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, flexVolume: { driver: example.com/lvm } }]
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: true }
  - name: denies another
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, flexVolume: { driver: example.com/cifs } }]
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [driver], message: example.com/cifs }
