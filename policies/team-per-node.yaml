# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: team-per-node
spec:
  description: Keeps the pods labelled example.com/team from crowding one node or one zone.
  params: { node: 3, zone: 100 }
  match: { kinds: [Pod] }
  rules:
    - name: node
      limit:
        per: ["object.metadata.labels['example.com/team']", node.metadata.name]
        max: '{{ params.node }}'
        steer: true
    - name: zone
      limit:
        per:
          - object.metadata.labels['example.com/team']
          - node.metadata.labels['topology.kubernetes.io/zone']
        max: '{{ params.zone }}'
        steer: true
