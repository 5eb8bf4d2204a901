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

  - name: warns a namespace that is nearly full
    object: *pod
    inventory: [*running, *running]
    expect: { allowed: true, rules: [active], warnings: has 3 Pending or Running pods with this one }
  - name: counts a deleted pod during its grace period
    now: 2027-01-01T00:00:59Z
    object: *pod
    inventory:
      - *pod
      - &deleted
        <<: *pod
        metadata: { name: lost, deletionTimestamp: 2027-01-01T00:00:30Z, deletionGracePeriodSeconds: 30 }
    expect: { allowed: false, message: 2 Pending pods }
  - name: and no longer
    now: 2027-01-01T00:01:01Z
    object: *pod
    inventory: [*pod, *deleted]
    expect: { allowed: true }
  - name: counts a pod that has just been restarted
    object: *pod
    inventory:
      - *crashing
      - <<: *pod
        status:
          phase: Running
          containerStatuses: [{ name: web, ready: false, restartCount: 4, state: { running: {} } }]
    expect: { allowed: false, message: roll out a fix }
