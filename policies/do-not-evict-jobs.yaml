# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: do-not-evict-jobs
spec:
  description: Asks autoscalers not to evict the pods of Jobs, which would lose their work.
  match:
    kinds: [Pod]
    where:
      # A CronJob's pods are owned by its Jobs.
      - some: object.metadata.ownerReferences[*].kind
        equals: Job
  rules:
    - name: hint
      mutate:
        defaults:
          metadata:
            annotations:
              cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
              karpenter.sh/do-not-disrupt: 'true'
