apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: required-labels
  annotations:
    tallygate.dev/gatekeeper-kind: K8sRequiredLabels
spec:
  description: Objects have the listed labels, with values that fit.
  match: { kinds: [Deployment, StatefulSet, DaemonSet] }
  params:
    labels:
      - { key: app.kubernetes.io/name }
      - { key: team, allowedRegex: '^[a-z][a-z-]*$' }
  rules:
    - name: present
      require:
        - { every: 'params.labels[*].key', in: '{{ object.metadata.labels.*~ }}' }
      message: the label {{ value }} is required
    - name: value
      forEach: { path: 'params.labels[?(@.allowedRegex)]', as: label }
      variables:
        - name: given
          cel: object.metadata.?labels[?label.key]
      when:
        - { path: variables.given, exists: true }
      require:
        - { path: variables.given, matches: '{{ label.allowedRegex }}' }
      message: the label {{ label.key }} is "{{ value }}", but must match {{ label.allowedRegex }}
