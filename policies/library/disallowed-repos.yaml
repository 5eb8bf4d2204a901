apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: disallowed-repos
  annotations:
    tallygate.dev/gatekeeper-kind: K8sDisallowedRepos
spec:
  description: No image comes from the listed repositories.
  match: { kinds: [Pod] }
  params:
    repos: [k8s.gcr.io/]
  rules:
    - name: repository
      require:
        - none: containers[*].image
          startsWith: '{{ params.repos }}'
          message: 'image {{ value }} is from a repository that is not allowed: {{ params.repos }}'
