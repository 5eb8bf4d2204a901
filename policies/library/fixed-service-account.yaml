apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: fixed-service-account
  annotations:
    tallygate.dev/gatekeeper-kind: NoUpdateServiceAccount
spec:
  description: Only the listed users and groups change a workload's service account.
  match: { kinds: [Pod], podTemplates: true, operations: [UPDATE] }
  params:
    allowedUsers: []
    allowedGroups: [platform-admins]
  variables:
    - name: account
      cel: object.spec.?serviceAccountName.orValue('default')
    - name: oldAccount
      cel: oldObject.spec.?serviceAccountName.orValue('default')
  rules:
    - name: unchanged
      when:
        - { path: request.userInfo.username, notIn: '{{ params.allowedUsers }}' }
        - { none: 'request.userInfo.groups[*]', in: '{{ params.allowedGroups }}' }
      require:
        - { path: variables.account, equals: '{{ variables.oldAccount }}' }
      message: you may not change the service account from {{ variables.oldAccount }} to {{ variables.account }}
