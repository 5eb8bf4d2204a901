# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: unique-gateway-hosts
policies: [unique-gateway-hosts.yaml]
inventory:
  - &route
    apiVersion: gateway.networking.k8s.io/v1
    kind: HTTPRoute
    metadata: { namespace: shop, name: web }
    spec: { hostnames: [pay.eu.example.com, '*.shop.example.org'] }
cases:
  - name: denies a wildcard over a host that is two labels below it
    object:
      { <<: *route, metadata: &cart { namespace: cart, name: web }, spec: { hostnames: ['*.example.com'] } }
    expect: { allowed: false, message: taken by HTTPRoute shop/web }
  - name: denies a VirtualService a host under the wildcard
    object:
      apiVersion: networking.istio.io/v1
      kind: VirtualService
      metadata: *cart
      spec: { hosts: [reviews, a.b.shop.example.org] }
    expect: { allowed: false, violations: 1 }
  - name: admits the domain itself
    object: { <<: *route, metadata: *cart, spec: { hostnames: [shop.example.org] } }
    expect: { allowed: true }
  - name: lets a namespace use its own hosts again
    object: { <<: *route, metadata: { namespace: shop, name: second } }
    expect: { allowed: true }
