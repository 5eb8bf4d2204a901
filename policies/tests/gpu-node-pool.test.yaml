# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: gpu-node-pool
policies: [../gpu-node-pool.yaml]
cases:
  - name: adds the selector and the toleration to the pod's own
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: { name: train, annotations: { example.com/node-pool: gpu-large } }
      spec:
        containers: [{ name: train, image: pytorch }]
        nodeSelector: { kubernetes.io/arch: amd64 }
        tolerations: [{ key: spot, operator: Exists }]
    expect:
      allowed: true
      mutated:
        spec:
          nodeSelector: { kubernetes.io/arch: amd64, example.com/node-pool: gpu-large }
          tolerations: [{ key: spot }, { key: nvidia.com/gpu, effect: NoSchedule }]
  - name: leaves a pod for another pool alone
    object: { <<: *pod, metadata: { name: web, annotations: { example.com/node-pool: general } } }
    expect: { allowed: true, mutated: false }
