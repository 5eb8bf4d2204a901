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
        # Init containers count too, or a sidecar could hold GPUs unseen.
        sum: workloadContainers[*].resources.limits['nvidia.com/gpu']
        per:
          - namespaceObject.metadata.labels['field.cattle.io/projectId']
        max: 8
