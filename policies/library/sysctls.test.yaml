apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: sysctls }
policies: [sysctls.yaml]
cases:
  - name: admits an allowed one
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { sysctls: [{ name: net.ipv4.tcp_syncookies, value: '1' }] }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: true }
  - name: lets forbidden win
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { sysctls: [{ name: net.core.somaxconn, value: '1024' }] }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [forbidden] }
  - name: denies an unlisted one
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        securityContext: { sysctls: [{ name: kernel.msgmax, value: '1024' }] }
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [allowed], message: kernel.msgmax }
