# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: project-gpus
policies: [../project-gpus.yaml]
inventory:
  - { apiVersion: v1, kind: Namespace, metadata: { name: train, labels: { field.cattle.io/projectId: p-1 } } }
  - { apiVersion: v1, kind: Namespace, metadata: { name: serve, labels: { field.cattle.io/projectId: p-1 } } }
  - &six
    apiVersion: v1
    kind: Pod
    metadata: { namespace: train, name: six }
    spec: { containers: [{ name: train, image: pytorch, resources: { limits: { nvidia.com/gpu: 6 } } }] }
cases:
  - name: admits the pod that reaches the maximum
    object: &two
      <<: *six
      metadata: { namespace: serve, name: model }
      spec:
        { containers: [&model { name: model, image: triton, resources: { limits: { nvidia.com/gpu: 2 } } }] }
    expect: { allowed: true }
  - name: adds up containers, and the project's namespaces
    object: &four { <<: *two, spec: { containers: [*model, { <<: *model, name: second }] } }
    expect: { allowed: false, rules: [gpus], message: p-1 }
  - name: frees the GPUs of a finished pod
    object: *four
    inventory: [{ <<: *six, status: { phase: Succeeded } }]
    expect: { allowed: true }
  - name: admits a pod without GPUs in a project that is over its maximum
    object: { <<: *two, spec: { containers: [{ name: web, image: nginx }] } }
    inventory: [{ <<: *six, metadata: { namespace: train, name: six-more } }]
    expect: { allowed: true }
  - name: does not add an init container, which has ended before the others start
    object: { <<: *two, spec: { containers: [*model], initContainers: [{ <<: *model, name: warm-up }] } }
    expect: { allowed: true }
  - name: adds a sidecar
    object:
      <<: *two
      spec: { containers: [*model], initContainers: [{ <<: *model, name: side, restartPolicy: Always }] }
    expect: { allowed: false, rules: [gpus] }
