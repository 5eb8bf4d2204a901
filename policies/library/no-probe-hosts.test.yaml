apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-probe-hosts }
policies: [no-probe-hosts.yaml]
cases:
  - name: admits a probe of the pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            livenessProbe: { httpGet: { port: 80 } }
    expect: { allowed: true }
  - name: denies a probe of a host
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            livenessProbe: { httpGet: { host: db, port: 80 } }
    expect: { allowed: false, rules: [host], message: livenessProbe.httpGet.host }
  - name: denies a hook that calls one
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            lifecycle: { preStop: { httpGet: { host: db, port: 80 } } }
    expect: { allowed: false, rules: [host], message: preStop }
