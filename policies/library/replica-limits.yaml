apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: replica-limits
  annotations:
    tallygate.dev/gatekeeper-kind: K8sReplicaLimits
spec:
  description: A workload's replica count is in one of the listed ranges, through kubectl scale too.
  match: { kinds: [Deployment, StatefulSet] }
  params:
    ranges:
      - { min_replicas: 2, max_replicas: 50 }
  rules:
    - name: range
      require:
        - some: params.ranges[*]
          as: range
          satisfies:
            - path: object.spec.replicas ?? 1
              atLeast: '{{ range.min_replicas }}'
              atMost: '{{ range.max_replicas }}'
      message: 'spec.replicas is {{ object.spec.replicas ?? 1 }}, which is in no allowed range: {{ params.ranges }}'
