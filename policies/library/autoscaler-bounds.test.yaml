apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: autoscaler-bounds }
policies: [autoscaler-bounds.yaml]
inventory:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: app }
cases:
  - name: admits a range inside the allowed one
    object:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: { name: app }
      spec:
        minReplicas: 2
        maxReplicas: 10
        scaleTargetRef:
          apiVersion: apps/v1
          kind: Deployment
          name: app
    expect: { allowed: true }
  - name: denies too many replicas
    object:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: { name: app }
      spec:
        minReplicas: 2
        maxReplicas: 30
        scaleTargetRef:
          apiVersion: apps/v1
          kind: Deployment
          name: app
    expect: { allowed: false, rules: [range], message: 2 to 30 }
  - name: denies no room to scale
    object:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: { name: app }
      spec:
        minReplicas: 3
        maxReplicas: 3
        scaleTargetRef:
          apiVersion: apps/v1
          kind: Deployment
          name: app
    expect: { allowed: false, rules: [spread] }
  - name: denies a target that is not there
    object:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: { name: app }
      spec:
        minReplicas: 2
        maxReplicas: 10
        scaleTargetRef:
          apiVersion: apps/v1
          kind: Deployment
          name: gone
    expect: { allowed: false, rules: [target], message: no Deployment named gone }
