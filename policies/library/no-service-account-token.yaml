apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: no-service-account-token
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPAutomountServiceAccountTokenPod
spec:
  description: Pods don't mount their service account's token.
  match: { kinds: [Pod] }
  rules:
    - name: automount
      require:
        - { path: object.spec.automountServiceAccountToken, notEquals: true }
      message: the service account's token may not be mounted; set automountServiceAccountToken to false
    # When the field is unset, the API server has added the mount by the time a webhook sees the pod.
    - name: mount
      when:
        - { path: object.spec.automountServiceAccountToken, exists: false }
      require:
        - none: workloadContainers[*].volumeMounts[*].mountPath
          equals: /var/run/secrets/kubernetes.io/serviceaccount
      message: the service account's token is mounted; set automountServiceAccountToken to false
