apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: drainable-budgets
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPodDisruptionBudget
spec:
  description: Disruption budgets let at least one pod be evicted, so that nodes can be drained.
  rules:
    - name: budget
      match: { kinds: [PodDisruptionBudget] }
      require:
        - { path: object.spec.maxUnavailable, notIn: [0, 0%] }
        - { path: object.spec.minAvailable, notEquals: 100% }
      message: with {{ field }} at {{ value }}, no pod can ever be evicted
    - name: replicas
      match: { kinds: [Deployment, StatefulSet] }
      when:
        - { path: 'object.spec.replicas ?? 1', greaterThan: 0 }
      variables:
        - name: budgets
          lookup:
            kind: PodDisruptionBudget
            namespace: '{{ namespace }}'
            selecting: '{{ object.spec.template.metadata.labels }}'
      require:
        - none: variables.budgets[*]
          as: budget
          satisfies:
            - { path: budget.spec.minAvailable, atLeast: '{{ object.spec.replicas ?? 1 }}' }
          message: budget {{ budget.metadata.name }} keeps {{ budget.spec.minAvailable }} pods available, so none could be evicted; run more replicas than that
