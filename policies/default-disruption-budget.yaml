# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: default-disruption-budget
spec:
  description: Gives a PodDisruptionBudget to each Deployment that has none.
  match: { kinds: [Deployment], excludeNamespaces: [kube-system] }
  variables:
    - name: budgets
      lookup:
        kind: PodDisruptionBudget
        namespace: '{{ namespace }}'
        selecting: '{{ object.spec.template.metadata.labels }}'
    # A budget with this Deployment's selector would cover these Deployments' pods too: those of its canary, say.
    - name: overlapping
      lookup:
        kind: Deployment
        namespace: '{{ namespace }}'
        selector: '{{ object.spec.selector }}'
        labelsAt: object.spec.template.metadata.labels
    - name: theirLabels
      cel: variables.overlapping.map(other, other.spec.template.metadata.labels)
    - name: theirBudgets
      lookup:
        kind: PodDisruptionBudget
        namespace: '{{ namespace }}'
        selecting: '{{ variables.theirLabels }}'
  rules:
    - name: budget
      # A pod under two budgets can't be evicted at all.
      when:
        - { path: 'variables.budgets[0].metadata.name', exists: false }
        - { path: 'variables.theirBudgets[0].metadata.name', exists: false }
      generate:
        object:
          apiVersion: policy/v1
          kind: PodDisruptionBudget
          metadata:
            name: '{{ object.metadata.name }}-default'
          spec:
            # Unlike minAvailable, this lets a single replica be drained.
            maxUnavailable: 1
            selector: '{{ object.spec.selector }}'
