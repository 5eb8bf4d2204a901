apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: selinux-options }
policies: [selinux-options.yaml]
cases:
  - name: admits a part of a listed set
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { seLinuxOptions: { type: container_t } }
    expect: { allowed: true }
  - name: denies another type on the pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { seLinuxOptions: { type: spc_t } }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [pod] }
  - name: denies another level on a container
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            securityContext: { seLinuxOptions: { level: s0 } }
    expect: { allowed: false, rules: [container] }
