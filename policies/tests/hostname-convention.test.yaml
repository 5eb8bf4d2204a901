# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: hostname-convention
policies: [../hostname-convention.yaml]
inventory:
  - { apiVersion: v1, kind: Namespace, metadata: { name: shop, labels: { example.com/tenant: shop } } }
cases:
  - name: admits a host in the namespace's domain
    object: &ingress
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { namespace: shop, name: web }
      spec: &spec { rules: [{ host: www.shop.example.com }] }
    expect: { allowed: true }
  - name: denies one in another domain
    object: &stray { <<: *ingress, spec: { rules: [{ host: www.workshop.example.com }] } }
    expect: { allowed: false, rules: [own-domain], message: must end in .shop.example.com }
  - name: denies a certificate for another domain
    object: { <<: *ingress, spec: { <<: *spec, tls: [{ hosts: [example.org] }] } }
    expect: { allowed: false, message: example.org }
  - name: denies a rule for every host
    object: { <<: *ingress, spec: { rules: [{}] } }
    expect: { allowed: false, violations: 1 }
  - name: leaves a namespace that is no tenant's alone
    object: { <<: *stray, metadata: { namespace: platform, name: web } }
    expect: { allowed: true }
