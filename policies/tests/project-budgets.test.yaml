# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: project-budgets
policies: [../project-budgets.yaml]
inventory:
  - { apiVersion: v1, kind: Namespace, metadata: { name: shop, labels: { field.cattle.io/projectId: p-1 } } }
  - apiVersion: v1
    kind: Namespace
    metadata: { name: bank, labels: { field.cattle.io/projectId: p-2, example.com/tier: gold } }
cases:
  - name: warns a project that is nearly full
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: { namespace: shop, generateName: web- }
      spec: { containers: [&large { name: web, image: nginx, resources: { requests: { cpu: 40 } } }] }
    repeat: 2
    expect: { allowed: true, warnings: 'a total of 80 in cpu requests' }
  - name: denies the pod that does not fit
    object: *pod
    repeat: 3
    expect: { allowed: false, rules: [cpu], message: 'this would add 40, and the maximum is 100' }
  - name: gives a higher tier more
    object: { <<: *pod, metadata: { namespace: bank, generateName: web- } }
    repeat: 3
    expect: { allowed: true, warnings: [] }
  - name: counts what the pod as a whole asks for
    object:
      <<: *pod
      spec: { containers: [{ name: web, image: nginx }], resources: { requests: { memory: 401Gi } } }
    expect: { allowed: false, rules: [memory] }
  - name: counts the runtime's overhead
    object: { <<: *pod, spec: { containers: [*large], overhead: { cpu: 61 } } }
    expect: { allowed: false, rules: [cpu] }
