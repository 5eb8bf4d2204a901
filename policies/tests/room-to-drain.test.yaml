# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: room-to-drain
policies: [../room-to-drain.yaml]
inventory:
  - &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: { name: web }
    spec: &spec
      replicas: 3
      selector: &selector { matchLabels: { app: web } }
      template:
        metadata: { labels: { app: web } }
        spec: { containers: [{ name: web, image: nginx }] }
cases:
  - name: admits a budget that leaves one pod
    object: &budget
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: { name: web }
      spec: { selector: *selector, minAvailable: 2 }
    expect: { allowed: true }
  - name: denies one that needs them all
    object: &all { <<: *budget, spec: { selector: *selector, minAvailable: 3 } }
    expect: { allowed: false, rules: [budget], message: replica count of 3 }
  - name: rounds 67% of 3 up to 3
    object: { <<: *budget, spec: { selector: *selector, minAvailable: 67% } }
    expect: { allowed: false, rules: [budget] }
  - name: rounds 66% of 3 up to 2
    object: &twoThirds { <<: *budget, spec: { selector: *selector, minAvailable: 66% } }
    expect: { allowed: true }
  - name: rounds 1% unavailable up to a pod
    object: { <<: *budget, spec: { selector: *selector, maxUnavailable: 1% } }
    expect: { allowed: true }
  - name: denies none unavailable
    object: { <<: *budget, spec: { selector: *selector, maxUnavailable: 0 } }
    expect: { allowed: false, rules: [budget] }
  - name: admits a budget that comes before its Deployment
    object: { <<: *budget, spec: { selector: { matchLabels: { app: api } }, minAvailable: 3 } }
    expect: { allowed: true }

  - name: denies a Deployment that is too small for its budget
    oldObject: *deployment
    object: { <<: *deployment, spec: { <<: *spec, replicas: 2 } }
    inventory: [*budget]
    expect: { allowed: false, rules: [deployment] }
  - name: counts the other Deployments under the budget
    object: { <<: *deployment, metadata: { name: canary }, spec: { <<: *spec, replicas: 1 } }
    inventory: [*all]
    expect: { allowed: true }
  - name: denies kubectl scale to where a percentage needs them all
    object: &scale { apiVersion: autoscaling/v1, kind: Scale, metadata: { name: web }, spec: { replicas: 2 } }
    inventory: [*twoThirds]
    expect: { allowed: false, rules: [deployment] }
  - name: admits scaling up
    object: { <<: *scale, spec: { replicas: 4 } }
    inventory: [*all]
    expect: { allowed: true }
  - name: admits scaling to zero
    object: { <<: *scale, spec: {} }
    inventory: [*budget]
    expect: { allowed: true }
