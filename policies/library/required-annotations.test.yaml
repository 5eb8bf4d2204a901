apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: required-annotations }
policies: [required-annotations.yaml]
cases:
  - name: admits a value that fits
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app, annotations: { example.com/contact: shop@example.com } }
    expect: { allowed: true }
  - name: denies a missing annotation
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
    expect: { allowed: false, rules: [present], message: example.com/contact }
  - name: denies another value
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app, annotations: { example.com/contact: nobody } }
    expect: { allowed: false, rules: [value], message: '"nobody"' }
