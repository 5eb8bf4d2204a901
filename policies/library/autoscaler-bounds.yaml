apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: autoscaler-bounds
  annotations:
    tallygate.dev/gatekeeper-kind: K8sHorizontalPodAutoscaler
spec:
  description: Autoscalers stay in a range, have room to scale, and point at a workload that exists.
  match: { kinds: [HorizontalPodAutoscaler] }
  params:
    ranges:
      - { min_replicas: 2, max_replicas: 20 }
    minimumReplicaSpread: 1
    enforceScaleTargetRef: true
  rules:
    - name: range
      require:
        - some: params.ranges[*]
          as: range
          satisfies:
            - { path: 'object.spec.minReplicas ?? 1', atLeast: '{{ range.min_replicas }}' }
            - { path: object.spec.maxReplicas, atMost: '{{ range.max_replicas }}' }
      message: '{{ object.spec.minReplicas ?? 1 }} to {{ object.spec.maxReplicas }} replicas is not within an allowed range: {{ params.ranges }}'
    - name: spread
      require:
        - cel: object.spec.maxReplicas - object.spec.?minReplicas.orValue(1) >= params.minimumReplicaSpread
      message: maxReplicas must exceed minReplicas by at least {{ params.minimumReplicaSpread }}
    - name: target
      when:
        - { path: params.enforceScaleTargetRef, equals: true }
      variables:
        - name: deployment
          lookup: { kind: Deployment, name: '{{ object.spec.scaleTargetRef.name }}' }
        - name: statefulSet
          lookup: { kind: StatefulSet, name: '{{ object.spec.scaleTargetRef.name }}' }
      require:
        - any:
            - { path: variables.deployment.kind, equals: '{{ object.spec.scaleTargetRef.kind }}' }
            - { path: variables.statefulSet.kind, equals: '{{ object.spec.scaleTargetRef.kind }}' }
      message: there is no {{ object.spec.scaleTargetRef.kind }} named {{ object.spec.scaleTargetRef.name }} in {{ namespace }} to scale
