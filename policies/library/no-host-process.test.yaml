apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-host-process }
policies: [no-host-process.yaml]
cases:
  - name: admits a plain pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies it on the pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { windowsOptions: { hostProcess: true } }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [pod] }
  - name: denies it on a container
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { windowsOptions: { hostProcess: true } }
    expect: { allowed: false, rules: [container] }
