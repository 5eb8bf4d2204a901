apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: flex-volumes
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPFlexVolumes
spec:
  description: Flex volumes use one of the listed drivers.
  match: { kinds: [Pod] }
  params:
    allowedFlexVolumes:
      - { driver: example.com/lvm }
  rules:
    - name: driver
      require:
        - every: object.spec.volumes[?(@.flexVolume)].flexVolume.driver
          in: '{{ params.allowedFlexVolumes[*].driver }}'
      message: the flex volume driver {{ value }} is not allowed
