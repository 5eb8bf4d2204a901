# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: ndots
spec:
  description: Sets a pod's DNS option ndots from its annotation example.com/ndots.
  match:
    kinds: [Pod]
    where:
      - path: object.metadata.annotations['example.com/ndots']
        exists: true
  rules:
    - name: ndots
      mutate:
        merge:
          spec:
            dnsConfig:
              options:
                - { name: ndots, value: "{{ object.metadata.annotations['example.com/ndots'] }}" }
    # Kubernetes takes any text, and the resolver would ignore a bad one silently.
    - name: valid
      match: { podTemplates: true }
      message: the annotation example.com/ndots must be a whole number from 0 to 15, not {{ value }}
      require:
        - path: object.metadata.annotations['example.com/ndots']
          matches: ^(\d|1[0-5])$
