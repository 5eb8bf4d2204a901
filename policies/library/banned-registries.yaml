# yaml-language-server: $schema=../../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: banned-registries
spec:
  description: No image comes from a banned registry, however its reference is written.
  params:
    registries: [docker.io]
  match: { kinds: [Pod], podTemplates: true }
  rules:
    - name: registry
      require:
        - none: images[*]
          as: image
          satisfies: [{ path: image.registry, in: '{{ params.registries }}' }]
          message: '{{ image.reference }} is pulled from {{ image.registry }}, which is banned; use a mirror'
