apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: capabilities }
policies: [capabilities.yaml]
cases:
  - name: admits what is listed
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { capabilities: { add: [NET_BIND_SERVICE], drop: [ALL] } }
    expect: { allowed: true }
  - name: denies adding another
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { capabilities: { add: [SYS_ADMIN], drop: [NET_RAW] } }
    expect: { allowed: false, rules: [add], message: SYS_ADMIN }
  - name: denies keeping one that must go
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec: { containers: [{ name: app, image: registry.example.com/app:1.4 }] }
    expect: { allowed: false, rules: [drop], message: NET_RAW }
  - name: passes over an exempt image
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers: [{ name: app, image: registry.example.com/system/agent:2 }]
    expect: { allowed: true }
