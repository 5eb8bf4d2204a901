# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: team-per-node
policies: [../team-per-node.yaml]
params: { node: 2, zone: 3 }
inventory:
  - { apiVersion: v1, kind: Node, metadata: { name: one, labels: &zone { topology.kubernetes.io/zone: a } } }
  - { apiVersion: v1, kind: Node, metadata: { name: two, labels: *zone } }
  - &bound
    apiVersion: v1
    kind: Pod
    metadata: { generateName: web-, labels: &team { example.com/team: shop } }
    spec: { nodeName: one, containers: &containers [{ name: web, image: nginx }] }
  - *bound
  - &waiting { <<: *bound, metadata: { name: waiting, labels: *team }, spec: { containers: *containers } }
cases:
  - name: denies a Binding to a node where the team is full
    subresource: binding
    object: &binding { apiVersion: v1, kind: Binding, metadata: { name: waiting }, target: { name: one } }
    expect: { allowed: false, rules: [node], message: 'team, node shop, one has 2 Pod objects' }
  - name: admits one to another node
    subresource: binding
    object: { <<: *binding, target: { name: two } }
    expect: { allowed: true }
  - name: counts a zone's nodes together, and a pod that names its node
    object: { <<: *bound, spec: { nodeName: two, containers: *containers } }
    repeat: 2
    expect: { allowed: false, rules: [zone] }
  - name: leaves another team its own room
    object: { <<: *bound, metadata: { name: other, labels: { example.com/team: cart } } }
    expect: { allowed: true }
  - name: steers a new pod
    object: { <<: *waiting, metadata: { name: new, labels: *team } }
    expect: { allowed: true, mutated: true }
