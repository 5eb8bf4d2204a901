# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: unique-ingress-paths
policies: [../unique-ingress-paths.yaml]
inventory:
  - &ingress
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: { name: api }
    spec:
      rules:
        - host: shop.example.com
          http: &api
            paths:
              - &route {
                  path: /api,
                  pathType: Prefix,
                  backend: { service: { name: api, port: { number: 80 } } },
                }
cases:
  - name: denies the same host and path
    object: &second { <<: *ingress, metadata: { name: second } }
    expect: { allowed: false, rules: [host-and-path], message: [/api, default/api] }
  - name: admits another path of the host
    object:
      <<: *second
      spec: { rules: [{ host: shop.example.com, http: { paths: [{ <<: *route, path: /cart }] } }] }
    expect: { allowed: true }
  - name: admits the path on another host
    object: { <<: *second, spec: { rules: [{ host: blog.example.com, http: *api }] } }
    expect: { allowed: true }
  - name: admits an Ingress without paths
    object: { <<: *second, spec: { rules: [{ host: shop.example.com }] } }
    expect: { allowed: true }
  - name: never conflicts with itself
    object: *ingress
    expect: { allowed: true }
  - name: denies the same prefix with a slash at its end
    object:
      <<: *second
      spec: { rules: [{ host: shop.example.com, http: { paths: [{ <<: *route, path: /api/ }] } }] }
    expect: { allowed: false, rules: [host-and-path] }
  - name: admits an Exact path beside the prefix
    object:
      <<: *second
      spec: { rules: [{ host: shop.example.com, http: { paths: [{ <<: *route, pathType: Exact }] } }] }
    expect: { allowed: true }
  - name: admits the route in another class
    object:
      { <<: *second, spec: { ingressClassName: public, rules: [{ host: shop.example.com, http: *api }] } }
    expect: { allowed: true }
  - name: admits a canary
    object:
      <<: *second
      metadata: { name: canary, annotations: { nginx.ingress.kubernetes.io/canary: 'true' } }
    expect: { allowed: true }
