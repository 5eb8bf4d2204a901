apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-privilege-escalation }
policies: [no-privilege-escalation.yaml]
cases:
  - name: admits false
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { allowPrivilegeEscalation: false }
    expect: { allowed: true }
  - name: denies the default
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: false, rules: [escalation] }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent:2 }]
    expect: { allowed: true }
