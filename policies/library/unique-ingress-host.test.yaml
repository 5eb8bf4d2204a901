apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: unique-ingress-host }
policies: [unique-ingress-host.yaml]
inventory:
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: { name: shop, namespace: shop }
    spec: { rules: [{ host: shop.example.com }] }
cases:
  - name: admits a free host
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app }
      spec: { rules: [{ host: blog.example.com }] }
    expect: { allowed: true }
  - name: denies a taken one
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app }
      spec: { rules: [{ host: shop.example.com }] }
    expect: { allowed: false, rules: [host], message: shop/shop }
  - name: denies a wildcard over it
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: app }
      spec: { rules: [{ host: '*.example.com' }] }
    expect: { allowed: false, rules: [host] }
