# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: pod-maximums
policies: [../pod-maximums.yaml]
params:
  namespace: { pending: 2, active: 3, crashloop: 1 }
  project: { pending: 2, active: 3, crashloop: 1 }
inventory:
  - { apiVersion: v1, kind: Namespace, metadata: { name: shop, labels: { field.cattle.io/projectId: p-1 } } }
  - { apiVersion: v1, kind: Namespace, metadata: { name: cart, labels: { field.cattle.io/projectId: p-1 } } }
cases:
  - name: admits a pod in a quiet namespace
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: &any { generateName: web- }
      spec: { containers: [{ name: web, image: nginx }] }
    expect: { allowed: true }
  - name: admits the pod that reaches the pending maximum
    object: *pod
    inventory: [*pod]
    expect: { allowed: true }
  - name: denies the one after it
    object: *pod
    inventory: [*pod, *pod]
    expect: { allowed: false, rules: [pending] }
  - name: admits it once another runs
    object: *pod
    inventory: [*pod, &running { <<: *pod, status: { phase: Running } }]
    expect: { allowed: true }
  - name: counts running and pending pods together
    object: *pod
    inventory: [*pod, *running, *running]
    expect: { allowed: false, rules: [active] }
  - name: does not count finished pods
    object: *pod
    inventory: [*running, *running, { <<: *pod, status: { phase: Succeeded } }]
    expect: { allowed: true }
  - name: stops new pods while too many crash
    object: *pod
    inventory:
      - &crashing
        <<: *pod
        status:
          phase: Running
          containerStatuses: [{ name: web, state: { waiting: { reason: CrashLoopBackOff } } }]
      - *crashing
    expect: { allowed: false, rules: [crashloop] }

  - name: counts pending pods across a project's namespaces
    object: &shop { <<: *pod, metadata: { <<: *any, namespace: shop } }
    inventory: [*shop, { <<: *pod, metadata: &cart { <<: *any, namespace: cart } }]
    expect: { allowed: false, rules: [project-pending], message: p-1 }
  - name: counts running pods across a project's namespaces
    object: *shop
    inventory: [&busy { <<: *running, metadata: *cart }, *busy, *busy]
    expect: { allowed: false, rules: [project-active] }
  - name: stops a project while too many of its pods crash
    object: *shop
    inventory: [&broken { <<: *crashing, metadata: *cart }, *broken]
    expect: { allowed: false, rules: [project-crashloop] }
  - name: leaves a namespace outside the project alone
    object: *pod
    inventory: [*broken, *broken]
    expect: { allowed: true }
