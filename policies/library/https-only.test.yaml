apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: https-only }
policies: [https-only.yaml]
cases:
  - name: admits TLS with HTTP off
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app, annotations: { kubernetes.io/ingress.allow-http: 'false' } }
      spec: { tls: [{ secretName: app }] }
    expect: { allowed: true }
  - name: denies plain HTTP
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app }
      spec: { rules: [{ host: shop.example.com }] }
    expect: { allowed: false, rules: [no-http, tls] }
  - name: can leave TLS to the controller
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app }
      spec: { rules: [{ host: shop.example.com }] }
    params: { tlsOptional: true }
    expect: { allowed: false, rules: [no-http] }
