apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: seccomp-profile-names
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPSeccomp
spec:
  description: Containers have one of the listed seccomp profiles, by field or by the annotations that came before it.
  match: { kinds: [Pod] }
  params:
    # Globs on runtime/default, docker/default, unconfined, localhost/<file> and "not configured".
    allowedProfiles: [runtime/default, localhost/profiles/*]
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: profile
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      variables:
        - name: field
          cel: container.?securityContext.?seccompProfile.or(object.spec.?securityContext.?seccompProfile)
        - name: annotated
          cel: |-
            object.metadata.?annotations[?('container.seccomp.security.alpha.kubernetes.io/' + container.name)]
              .or(object.metadata.?annotations[?'seccomp.security.alpha.kubernetes.io/pod'])
        - name: names
          cel: |-
            variables.field.optMap(field, {
              'RuntimeDefault': ['runtime/default', 'docker/default'],
              'Unconfined': ['unconfined'],
              'Localhost': ['localhost/' + field.?localhostProfile.orValue('')]
            }[?field.?type.orValue('')].orValue(['of an unknown type'])).orValue([variables.annotated.orValue('not configured')])
      require:
        - { some: 'variables.names[*]', like: '{{ params.allowedProfiles }}' }
      message: 'the seccomp profile of container {{ container.name }} is {{ variables.names[0] }}; use one of: {{ params.allowedProfiles }}'
