# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: room-to-drain
spec:
  description: A PodDisruptionBudget must let at least one pod of its Deployments be evicted.
  variables:
    - name: budgets
      lookup:
        kind: PodDisruptionBudget
        namespace: '{{ namespace }}'
        selecting: '{{ object.spec.template.metadata.labels }}'
  rules:
    - name: budget
      match: { kinds: [PodDisruptionBudget] }
      variables:
        - { name: terms, cel: object.spec }
        - &deployments
          name: deployments
          lookup:
            kind: Deployment
            namespace: '{{ namespace }}'
            selector: '{{ variables.terms.selector }}'
            labelsAt: object.spec.template.metadata.labels
        - name: replicas
          cel: variables.deployments.map(d, d.spec.?replicas.orValue(1)).sum()
        # Kubernetes rounds a percentage up, for both fields.
        - &pods
          name: pods
          cel: >-
            cel.bind(amount, variables.terms.?minAvailable.or(variables.terms.?maxUnavailable).orValue(0),
              type(amount) == int ? amount : (int(amount.replace('%', '')) * variables.replicas + 99) / 100)
      when: &running [{ path: variables.replicas, greaterThan: 0 }]
      require: &room
        - cel: 'has(variables.terms.minAvailable) ? variables.pods < variables.replicas : variables.pods > 0'
      message: with a replica count of {{ variables.replicas }}, no pod could be evicted; loosen the budget

    # It reads spec.replicas, so it judges kubectl scale too.
    - name: deployment
      match: { kinds: [Deployment] }
      forEach: { path: 'variables.budgets[*]', as: budget }
      variables:
        - { name: terms, cel: budget.spec }
        - *deployments
        - name: replicas
          cel: >-
            object.spec.?replicas.orValue(1) + variables.deployments
              .filter(d, d.metadata.name != object.metadata.name).map(d, d.spec.?replicas.orValue(1)).sum()
        - *pods
      when: *running
      require: *room
      message: >-
        with a replica count of {{ variables.replicas }}, the budget {{ budget.metadata.name }} would let no pod
        be evicted; add replicas or loosen the budget
