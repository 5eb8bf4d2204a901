apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: apparmor-profiles }
policies: [apparmor-profiles.yaml]
cases:
  - name: admits the default
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: true }
  - name: admits a listed local profile
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { appArmorProfile: { type: Localhost, localhostProfile: audited } }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: true }
  - name: denies Unconfined
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { appArmorProfile: { type: Unconfined } }
    expect: { allowed: false, rules: [profile], message: unconfined }
  - name: reads the annotation
    object:
      apiVersion: v1
      kind: Pod
      metadata:
        name: app
        annotations: { container.apparmor.security.beta.kubernetes.io/app: unconfined }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: false, rules: [profile] }
