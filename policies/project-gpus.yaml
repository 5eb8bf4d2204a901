# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: project-gpus
spec:
  description: Limits the GPUs that the namespaces of one project use together.
  match: { kinds: [Pod], operations: [CREATE] }
  rules:
    - name: gpus
      limit:
        sum: podResources.limits['nvidia.com/gpu']
        per:
          - namespaceObject.metadata.labels['field.cattle.io/projectId']
        max: 8
        terminating: UntilGracePeriodEnds
