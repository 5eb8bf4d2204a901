apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: host-networking }
policies: [host-networking.yaml]
cases:
  - name: admits a port in range
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            ports: [{ containerPort: 80, hostPort: 8080 }, { containerPort: 81 }]
    expect: { allowed: true }
  - name: denies one outside
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            ports: [{ containerPort: 80, hostPort: 80 }]
    expect: { allowed: false, rules: [ports], message: 8000 to 9000 }
  - name: denies the node's network
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        hostNetwork: true
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [network] }
