apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: image-digests
  annotations:
    tallygate.dev/gatekeeper-kind: K8sImageDigests
spec:
  description: Images are pinned by digest.
  match: { kinds: [Pod] }
  params:
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: digest
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: container.image, exists: true }
      require:
        - { path: container.image, matches: '@[a-z0-9]+([+._-][a-z0-9]+)*:[a-zA-Z0-9=_-]' }
      message: image {{ value }} has no digest; append @sha256:<digest>
