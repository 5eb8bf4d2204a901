# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: default-disruption-budget
policies: [../default-disruption-budget.yaml]
cases:
  - name: makes a budget that a single replica can live with
    object: &deployment
      apiVersion: apps/v1
      kind: Deployment
      metadata: { namespace: shop, name: web }
      spec:
        replicas: 1
        selector: &selector { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web, tier: front } }
          spec: { containers: [{ name: web, image: nginx }] }
    expect:
      generated:
        - &made
          apiVersion: policy/v1
          kind: PodDisruptionBudget
          metadata: { namespace: shop, name: web-default }
          spec: { maxUnavailable: 1, selector: *selector }
  - name: makes none beside the team's own, whatever that selects by
    object: *deployment
    inventory:
      - &own
        <<: *made
        metadata: { namespace: shop, name: front }
        spec: { maxUnavailable: 2, selector: { matchLabels: { tier: front } } }
    expect: { generated: [] }
  - name: is not put off by a budget in another namespace
    object: *deployment
    inventory: [{ <<: *own, metadata: { namespace: blog, name: front } }]
    expect: { generated: [*made] }
  - name: makes none that would be a second one over its canary's pods
    object: *deployment
    inventory:
      - <<: *deployment
        metadata: { namespace: shop, name: web-canary }
        spec:
          selector: &canary { matchLabels: { app: web, track: canary } }
          template:
            metadata: { labels: { app: web, track: canary } }
            spec: { containers: [{ name: web, image: nginx }] }
      - { <<: *own, spec: { maxUnavailable: 1, selector: *canary } }
    expect: { generated: [] }
  - name: keeps the one that it made
    object: *deployment
    inventory:
      - <<: *made
        metadata:
          namespace: shop
          name: web-default
          annotations: { tallygate.dev/generated-by: default-disruption-budget/budget }
    expect: { generated: [*made] }
