# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: node-conditions
spec:
  description: Keeps the pods of app a off nodes whose ConditionA is False.
  match:
    kinds: [Pod]
    where:
      - { path: object.metadata.annotations.app, equals: a }
  rules:
    - name: condition-a
      placement:
        avoidNodes:
          conditions: { ConditionA: 'False' }
        # Without it, the scheduler would retry the same node for ever.
        steer: true
