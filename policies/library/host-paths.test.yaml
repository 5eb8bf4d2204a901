apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: host-paths }
policies: [host-paths.yaml]
cases:
  - name: admits a read-only mount
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, hostPath: { path: /var/log/pods } }]
        containers:
          - name: app
            image: registry.example.com/app:1.4
            volumeMounts: [{ name: data, mountPath: /logs, readOnly: true }]
    expect: { allowed: true }
  - name: denies a writable one
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, hostPath: { path: /var/log/pods } }]
        containers:
          - name: app
            image: registry.example.com/app:1.4
            volumeMounts: [{ name: data, mountPath: /logs }]
    expect: { allowed: false, rules: [path] }
  - name: compares whole segments
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        volumes: [{ name: data, hostPath: { path: /mnt/scratchpad } }]
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [path], message: /mnt/scratchpad }
