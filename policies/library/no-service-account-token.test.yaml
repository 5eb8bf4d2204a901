apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-service-account-token }
policies: [no-service-account-token.yaml]
cases:
  - name: admits a pod that opts out
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        automountServiceAccountToken: false
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: true }
  - name: denies one that opts in
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        automountServiceAccountToken: true
        containers: [{ name: app, image: registry.example.com/app:1.4 }]
    expect: { allowed: false, rules: [automount] }
  - name: denies the mount that the API server adds
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: app }
      spec:
        containers:
          - name: app
            image: registry.example.com/app:1.4
            volumeMounts:
              - name: token
                mountPath: /var/run/secrets/kubernetes.io/serviceaccount
    expect: { allowed: false, rules: [mount] }
