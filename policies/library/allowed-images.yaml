apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: allowed-images
  annotations:
    tallygate.dev/gatekeeper-kind: K8sAllowedReposv2
spec:
  description: Images fit one of the listed patterns.
  match: { kinds: [Pod] }
  params:
    allowedImages: [registry.example.com/*, 'busybox:1.37']
  rules:
    - name: image
      require:
        - every: containers[?(@.image)].image
          like: '{{ params.allowedImages }}'
          message: 'image {{ value }} is not allowed; use one of: {{ params.allowedImages }}'
