# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: prohibited-annotations
policies: [../prohibited-annotations.yaml]
cases:
  - name: admits other annotations
    object: &ingress
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { name: web, annotations: { nginx.ingress.kubernetes.io/ssl-redirect: 'true' } }
      spec: { rules: [{ host: shop.example.com }] }
    expect: { allowed: true }
  - name: denies a snippet
    object: &snippet
      <<: *ingress
      metadata:
        &metadata { name: web, annotations: { nginx.ingress.kubernetes.io/server-snippet: deny all; } }
    expect: { allowed: false, rules: [snippets], message: server-snippet is prohibited }
  - name: lets an older Ingress that has one be relabelled
    oldObject: *snippet
    object: { <<: *snippet, metadata: { <<: *metadata, labels: { team: shop } } }
    expect: { allowed: true }
