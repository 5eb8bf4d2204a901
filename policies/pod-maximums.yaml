# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: pod-maximums
spec:
  description: Keeps one namespace or project from flooding the scheduler and the nodes.
  params:
    namespace: { pending: 10, active: 50, crashloop: 5 }
    project: { pending: 25, active: 200, crashloop: 5 }
  match: { kinds: [Pod], operations: [CREATE] }
  rules:
    - name: pending
      limit:
        podStates: [Pending]
        per: [namespace]
        max: '{{ params.namespace.pending }}'
        # A deleted pod on a lost node would otherwise keep its place for ever.
        terminating: UntilGracePeriodEnds
    # Pending pods count too, since they start to run without passing admission again.
    - name: active
      limit:
        podStates: [Pending, Running]
        per: [namespace]
        max: '{{ params.namespace.active }}'
        terminating: UntilGracePeriodEnds
        warnAt: 80%
    - name: crashloop
      limit:
        podStates: [CrashLooping]
        per: [namespace]
        max: '{{ params.namespace.crashloop }}'
        terminating: UntilGracePeriodEnds
        allowRollouts: true

    - name: project-pending
      limit:
        podStates: [Pending]
        per: &project
          - namespaceObject.metadata.labels['field.cattle.io/projectId']
        max: '{{ params.project.pending }}'
        terminating: UntilGracePeriodEnds
    - name: project-active
      limit:
        podStates: [Pending, Running]
        per: *project
        max: '{{ params.project.active }}'
        terminating: UntilGracePeriodEnds
        warnAt: 80%
    - name: project-crashloop
      limit:
        podStates: [CrashLooping]
        per: *project
        max: '{{ params.project.crashloop }}'
        terminating: UntilGracePeriodEnds
        allowRollouts: true
