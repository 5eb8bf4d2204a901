apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: disallowed-tags
  annotations:
    tallygate.dev/gatekeeper-kind: K8sDisallowedTags
spec:
  description: Images have a tag, and not one of the listed ones.
  match: { kinds: [Pod] }
  params:
    tags: [latest]
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: tagged
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: container.image, exists: true }
      require:
        # A colon before the last slash is a registry's port.
        - { path: container.image, matches: ':[^/]*$' }
      message: image {{ value }} has no tag; name a version
    - name: tag
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      require:
        - none: params.tags[*]
          as: tag
          satisfies:
            - { path: container.image, endsWith: ':{{ tag }}' }
          message: image {{ container.image }} has the tag {{ tag }}, which is not allowed; name a version
