apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: drainable-budgets }
policies: [drainable-budgets.yaml]
inventory:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: { name: web }
    spec: { minAvailable: 2, selector: { matchLabels: { app: web } } }
cases:
  - name: admits a budget with room
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: { name: app }
      spec: { maxUnavailable: 1 }
    expect: { allowed: true }
  - name: denies one with none
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: { name: app }
      spec: { maxUnavailable: 0% }
    expect: { allowed: false, rules: [budget], message: spec.maxUnavailable }
  - name: admits a spare replica
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec: { replicas: 3, template: { metadata: { labels: { app: web } } } }
    expect: { allowed: true }
  - name: denies a workload that its budget pins
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app }
      spec: { replicas: 2, template: { metadata: { labels: { app: web } } } }
    expect: { allowed: false, rules: [replicas], message: budget web }
