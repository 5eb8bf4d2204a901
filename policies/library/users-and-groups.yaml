apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: users-and-groups
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPAllowedUsers
spec:
  description: Containers run as users and groups in the listed ranges.
  match: { kinds: [Pod] }
  params:
    # MustRunAs: set, and in a range. MayRunAs (groups): unset, or in a range. MustRunAsNonRoot (the user). RunAsAny.
    runAsUser: { rule: MustRunAs, ranges: [{ min: 1000, max: 65535 }] }
    runAsGroup: { rule: MayRunAs, ranges: [{ min: 1000, max: 65535 }] }
    supplementalGroups: { rule: MayRunAs, ranges: [{ min: 1000, max: 65535 }] }
    fsGroup: { rule: MayRunAs, ranges: [{ min: 1000, max: 65535 }] }
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: user
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: params.runAsUser.rule, equals: MustRunAs }
      variables:
        - name: runAsUser
          cel: container.?securityContext.?runAsUser.or(object.spec.?securityContext.?runAsUser)
      require:
        - some: params.runAsUser.ranges[*]
          as: range
          satisfies:
            - { path: variables.runAsUser, atLeast: '{{ range.min }}', atMost: '{{ range.max }}' }
      message: 'container {{ container.name }} needs a runAsUser in: {{ params.runAsUser.ranges }}'
    - name: non-root
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: params.runAsUser.rule, equals: MustRunAsNonRoot }
      variables:
        - name: runAsUser
          cel: container.?securityContext.?runAsUser.or(object.spec.?securityContext.?runAsUser)
        - name: runAsNonRoot
          cel: container.?securityContext.?runAsNonRoot.or(object.spec.?securityContext.?runAsNonRoot)
      require:
        - any:
            - { path: variables.runAsUser, exists: true, notEquals: 0 }
            - all:
                - { path: variables.runAsUser, exists: false }
                - { path: variables.runAsNonRoot, equals: true }
      message: container {{ container.name }} may run as root; set runAsNonRoot, or a runAsUser other than 0
    - name: group
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: params.runAsGroup.rule, in: [MustRunAs, MayRunAs] }
        - any:
            [
              { path: variables.runAsGroup, exists: true },
              { path: params.runAsGroup.rule, equals: MustRunAs },
            ]
      variables:
        - name: runAsGroup
          cel: container.?securityContext.?runAsGroup.or(object.spec.?securityContext.?runAsGroup)
      require:
        - some: params.runAsGroup.ranges[*]
          as: range
          satisfies:
            - { path: variables.runAsGroup, atLeast: '{{ range.min }}', atMost: '{{ range.max }}' }
      message: 'container {{ container.name }} needs a runAsGroup in: {{ params.runAsGroup.ranges }}'
    - name: fs-group
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: params.fsGroup.rule, in: [MustRunAs, MayRunAs] }
        - any: [{ path: variables.fsGroup, exists: true }, { path: params.fsGroup.rule, equals: MustRunAs }]
      variables:
        - name: fsGroup
          cel: object.spec.?securityContext.?fsGroup
      require:
        - some: params.fsGroup.ranges[*]
          as: range
          satisfies:
            - { path: variables.fsGroup, atLeast: '{{ range.min }}', atMost: '{{ range.max }}' }
      message: 'container {{ container.name }} needs its pod to have an fsGroup in: {{ params.fsGroup.ranges }}'
    - name: supplemental-groups
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
        - { path: params.supplementalGroups.rule, in: [MustRunAs, MayRunAs] }
      variables:
        - name: supplementalGroups
          cel: object.spec.?securityContext.?supplementalGroups
      require:
        - any:
            - { path: variables.supplementalGroups, exists: true }
            - { path: params.supplementalGroups.rule, equals: MayRunAs }
        - every: variables.supplementalGroups[*]
          as: id
          satisfies:
            - some: params.supplementalGroups.ranges[*]
              as: range
              satisfies:
                - { path: id, atLeast: '{{ range.min }}', atMost: '{{ range.max }}' }
      message: 'container {{ container.name }} needs its pod to have supplementalGroups in: {{ params.supplementalGroups.ranges }}'
