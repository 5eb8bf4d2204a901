apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-node-ports }
policies: [no-node-ports.yaml]
cases:
  - name: admits ClusterIP
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
      spec: { type: ClusterIP }
    expect: { allowed: true }
  - name: denies NodePort
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
      spec: { type: NodePort }
    expect: { allowed: false, rules: [type] }
