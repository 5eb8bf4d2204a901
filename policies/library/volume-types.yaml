apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: volume-types
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPVolumeTypes
spec:
  description: Pods use only the listed types of volume.
  match: { kinds: [Pod] }
  params:
    volumes: [configMap, secret, projected, downwardAPI, emptyDir, persistentVolumeClaim]
  rules:
    - name: type
      # A volume's type is its key other than name.
      forEach: { path: 'object.spec.volumes[*].*~', as: key }
      when:
        - { path: key, notEquals: name }
      require:
        - { path: key, like: '{{ params.volumes }}' }
      message: 'volumes of type {{ key }} are not allowed; use one of: {{ params.volumes }}'
