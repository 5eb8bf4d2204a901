apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: unique-service-selector
  annotations:
    tallygate.dev/gatekeeper-kind: K8sUniqueServiceSelector
spec:
  description: No two Services in a namespace have the same selector.
  match: { kinds: [Service] }
  rules:
    - name: selector
      unique:
        keys: [object.spec.selector]
        per: [namespace]
      message: Service {{ holder }} already has the selector {{ key }}
