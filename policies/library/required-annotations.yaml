apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: required-annotations
  annotations:
    tallygate.dev/gatekeeper-kind: K8sRequiredAnnotations
spec:
  description: Objects have the listed annotations, with values that fit.
  match: { kinds: [Service] }
  params:
    annotations:
      - { key: example.com/contact, allowedRegex: '^[^@]+@example\.com$' }
  rules:
    - name: present
      require:
        - { every: 'params.annotations[*].key', in: '{{ object.metadata.annotations.*~ }}' }
      message: the annotation {{ value }} is required
    - name: value
      forEach: { path: 'params.annotations[?(@.allowedRegex)]', as: annotation }
      variables:
        - name: given
          cel: object.metadata.?annotations[?annotation.key]
      when:
        - { path: variables.given, exists: true }
      require:
        - { path: variables.given, matches: '{{ annotation.allowedRegex }}' }
      message: the annotation {{ annotation.key }} is "{{ value }}", but must match {{ annotation.allowedRegex }}
