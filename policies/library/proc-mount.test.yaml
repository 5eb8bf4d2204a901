apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: proc-mount }
policies: [proc-mount.yaml]
cases:
  - name: admits Default
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { procMount: Default }
    expect: { allowed: true }
  - name: denies Unmasked
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { procMount: Unmasked }
    expect: { allowed: false, rules: [masked] }
  - name: can allow it
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { procMount: Unmasked }
    params: { procMount: Unmasked }
    expect: { allowed: true }
