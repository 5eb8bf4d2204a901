apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: replica-limits }
policies: [replica-limits.yaml]
cases:
  - name: admits a count in range
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec: { replicas: 3 }
    expect: { allowed: true }
  - name: denies one outside
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec: { replicas: 51 }
    expect: { allowed: false, rules: [range], message: is 51 }
  - name: denies scaling to one outside
    object:
      apiVersion: autoscaling/v1
      kind: Scale
      metadata: { name: app }
      spec: { replicas: 100 }
    subresource: scale
    inventory:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: { name: app }
        spec: { replicas: 3 }
    expect: { allowed: false, rules: [range] }
