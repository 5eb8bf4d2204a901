# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: unique-ingress-hosts
policies: [../unique-ingress-hosts.yaml]
inventory:
  - &ingress
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: { namespace: shop, name: web }
    spec: { rules: [{ host: shop.example.com }, { host: status.example.com }] }
cases:
  - name: denies a host that another namespace has
    object: &rival
      <<: *ingress
      metadata: { namespace: blog, name: web }
      spec: { rules: [{ host: shop.example.com }] }
    expect: { allowed: false, rules: [host], message: shop/web }
  - name: denies a wildcard that covers it
    object: { <<: *rival, spec: { rules: [{ host: '*.example.com' }] } }
    expect: { allowed: false, rules: [host] }
  - name: denies it under tls too
    object:
      { <<: *rival, spec: { rules: [{ host: blog.example.com }], tls: [{ hosts: [shop.example.com] }] } }
    expect: { allowed: false, rules: [host], message: shop/web }
  - name: admits a free host
    object: &free { <<: *rival, spec: { rules: [{ host: blog.example.com }] } }
    expect: { allowed: true }
  - name: denies taking a host by an update
    oldObject: *free
    object: *rival
    expect: { allowed: false, rules: [host] }
  - name: lets a namespace use its host twice
    object: { <<: *ingress, metadata: { namespace: shop, name: api } }
    expect: { allowed: true }
  - name: lets everyone share an excepted host
    object: { <<: *rival, spec: { rules: [{ host: status.example.com }] } }
    expect: { allowed: true }
