# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: prohibited-annotations
spec:
  description: Refuses annotations that put raw configuration into a shared ingress controller.
  params:
    annotations:
      - nginx.ingress.kubernetes.io/*-snippet
      - nginx.org/*-snippets
  match: { kinds: [Ingress] }
  rules:
    - name: snippets
      message: the annotation {{ value }} is prohibited
      require:
        - none: object.metadata.annotations.*~
          like: '{{ params.annotations }}'
