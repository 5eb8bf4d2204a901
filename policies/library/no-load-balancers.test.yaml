apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-load-balancers }
policies: [no-load-balancers.yaml]
cases:
  - name: admits ClusterIP
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
      spec: { type: ClusterIP }
    expect: { allowed: true }
  - name: denies LoadBalancer
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
      spec: { type: LoadBalancer }
    expect: { allowed: false, rules: [type] }
