apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: seccomp-profile-names }
policies: [seccomp-profile-names.yaml]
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
  - name: reads the annotation
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        name: app
        annotations:
          seccomp.security.alpha.kubernetes.io/pod: localhost/profiles/app.json
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: denies no profile
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: false, rules: [profile], message: not configured }
