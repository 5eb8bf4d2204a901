apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: fs-group
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPFSGroup
spec:
  description: The group that owns a pod's volumes is in one of the listed ranges.
  match: { kinds: [Pod] }
  params:
    rule: MayRunAs # MustRunAs also requires it to be set; RunAsAny checks nothing
    ranges:
      - { min: 1000, max: 65535 }
  rules:
    - name: set
      when:
        - { path: params.rule, equals: MustRunAs }
      require:
        - { path: object.spec.securityContext.fsGroup, exists: true }
    - name: range
      when:
        - { path: params.rule, in: [MustRunAs, MayRunAs] }
        - { path: object.spec.securityContext.fsGroup, exists: true }
      require:
        - some: params.ranges[*]
          as: range
          satisfies:
            - {
                path: object.spec.securityContext.fsGroup,
                atLeast: '{{ range.min }}',
                atMost: '{{ range.max }}',
              }
      message: 'fsGroup {{ object.spec.securityContext.fsGroup }} is in no allowed range: {{ params.ranges }}'
