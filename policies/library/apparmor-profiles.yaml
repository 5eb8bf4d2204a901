apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: apparmor-profiles
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPAppArmor
spec:
  description: Containers run under one of the listed AppArmor profiles.
  match: { kinds: [Pod] }
  params:
    allowedProfiles: [runtime/default, localhost/audited]
    exemptImages: [registry.example.com/system/*]
  rules:
    - name: profile
      forEach: { path: 'containers[*]', as: container }
      when:
        - not: { path: container.image, like: '{{ params.exemptImages ?? [] }}' }
      variables:
        - name: annotated
          cel: object.metadata.?annotations[?('container.apparmor.security.beta.kubernetes.io/' + container.name)]
        - name: field
          cel: container.?securityContext.?appArmorProfile.or(object.spec.?securityContext.?appArmorProfile)
        # The container's field wins over the annotation, and that over the pod's field.
        - name: profile
          cel: |-
            variables.annotated.hasValue() && !container.?securityContext.?appArmorProfile.hasValue()
              ? variables.annotated.value()
              : variables.field.optMap(field, {
                  'RuntimeDefault': 'runtime/default',
                  'Unconfined': 'unconfined',
                  'Localhost': 'localhost/' + field.?localhostProfile.orValue('')
                }[?field.?type.orValue('')].orValue('of an unknown type')).orValue('runtime/default')
      require:
        - { path: variables.profile, in: '{{ params.allowedProfiles }}' }
      message: 'container {{ container.name }} has the AppArmor profile {{ value }}; use one of: {{ params.allowedProfiles }}'
