apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: seccomp-profiles }
policies: [seccomp-profiles.yaml]
cases:
  - name: admits the pod's profile
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { seccompProfile: { type: RuntimeDefault } }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: true }
  - name: lets the container's win
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { seccompProfile: { type: RuntimeDefault } }
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { seccompProfile: { type: Unconfined } }
    expect: { allowed: false, rules: [type], message: Unconfined }
  - name: denies an unlisted file
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { seccompProfile: { type: Localhost, localhostProfile: open.json } }
    expect: { allowed: false, rules: [file], message: open.json }
