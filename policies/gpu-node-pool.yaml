# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: gpu-node-pool
spec:
  description: Sends pods that are annotated for a GPU node pool there.
  params:
    pools: [gpu, gpu-*]
  match:
    kinds: [Pod]
    where:
      - path: object.metadata.annotations['example.com/node-pool']
        like: '{{ params.pools }}'
  rules:
    - name: schedule
      mutate:
        merge:
          spec:
            nodeSelector:
              example.com/node-pool: "{{ object.metadata.annotations['example.com/node-pool'] }}"
            tolerations:
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
