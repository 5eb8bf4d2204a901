# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: node-conditions
policies: [../node-conditions.yaml]
inventory:
  - apiVersion: v1
    kind: Node
    metadata: { name: bad }
    status: { conditions: [{ type: ConditionA, status: 'False' }] }
  - apiVersion: v1
    kind: Node
    metadata: { name: good }
    status: { conditions: [{ type: ConditionA, status: 'True' }] }
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: { name: a, annotations: { app: a } }
    spec: &spec { containers: [{ name: web, image: nginx }] }
  - { <<: *pod, metadata: { name: other } }
cases:
  - name: denies a Binding to a bad node
    subresource: binding
    object: &binding { apiVersion: v1, kind: Binding, metadata: { name: a }, target: { name: bad } }
    expect: { allowed: false, rules: [condition-a], message: bad }
  - name: admits a Binding to a good node
    subresource: binding
    object: { <<: *binding, target: { name: good } }
    expect: { allowed: true }
  - name: lets other pods use the bad node
    subresource: binding
    object: { <<: *binding, metadata: { name: other } }
    expect: { allowed: true }
  - name: denies a pod that names the bad node itself
    object: { <<: *pod, spec: { <<: *spec, nodeName: bad } }
    expect: { allowed: false, rules: [condition-a] }
  - name: steers a new pod away
    object: *pod
    expect:
      allowed: true
      mutated:
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{ matchExpressions: [{ operator: DoesNotExist }] }]
