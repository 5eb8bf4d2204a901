apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: no-wildcard-ingress }
policies: [no-wildcard-ingress.yaml]
cases:
  - name: admits a host
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app }
      spec: { rules: [{ host: shop.example.com }] }
    expect: { allowed: true }
  - name: denies a wildcard
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app }
      spec: { rules: [{ host: '*.example.com' }] }
    expect: { allowed: false, rules: [host] }
  - name: denies a rule for every host
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app }
      spec: { rules: [{ http: { paths: [] } }] }
    expect: { allowed: false, rules: [host], message: 'spec.rules[0].host' }
