apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: required-labels }
policies: [required-labels.yaml]
cases:
  - name: admits values that fit
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app, labels: { app.kubernetes.io/name: app, team: shop } }
    expect: { allowed: true }
  - name: denies a missing label
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app, labels: { team: shop } }
    expect: { allowed: false, rules: [present], message: app.kubernetes.io/name }
  - name: denies another value
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: app, labels: { app.kubernetes.io/name: app, team: Shop } }
    expect: { allowed: false, rules: [value], message: '"Shop"' }
