apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: unique-service-selector }
policies: [unique-service-selector.yaml]
inventory:
  - apiVersion: v1
    kind: Service
    metadata: { name: web }
    spec: { selector: { app: web } }
cases:
  - name: admits another selector
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
      spec: { selector: { app: web, track: canary } }
    expect: { allowed: true }
  - name: denies the same one
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
      spec: { selector: { app: web } }
    expect: { allowed: false, rules: [selector], message: default/web }
  - name: admits it in another namespace
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app, namespace: shop }
      spec: { selector: { app: web } }
    expect: { allowed: true }
