apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: required-probes }
policies: [required-probes.yaml]
cases:
  - name: admits both probes
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            readinessProbe: { httpGet: { port: 80 } }
            livenessProbe: { tcpSocket: { port: 80 } }
    expect: { allowed: true }
  - name: denies a missing one
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            readinessProbe: { httpGet: { port: 80 } }
    expect: { allowed: false, rules: [probes], message: needs a livenessProbe }
