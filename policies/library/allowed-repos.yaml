apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: allowed-repos
  annotations:
    tallygate.dev/gatekeeper-kind: K8sAllowedRepos
spec:
  description: Images come from the listed repositories.
  match: { kinds: [Pod] }
  params:
    # Plain prefixes. End each with a slash, or registry.example.com.evil.test fits too.
    repos: [registry.example.com/]
  rules:
    - name: repository
      require:
        - every: containers[?(@.image)].image
          startsWith: '{{ params.repos }}'
          message: 'image {{ value }} is not from an allowed repository: {{ params.repos }}'
