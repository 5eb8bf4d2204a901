# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: default-resources
policies: [../default-resources.yaml]
cases:
  - name: fills in containers and init containers
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec:
        initContainers: [{ name: setup, image: busybox }]
        containers: [&web { name: web, image: nginx }]
    expect:
      allowed: true
      mutated:
        spec:
          initContainers:
            - &filled {
                resources: { requests: { cpu: 100m, memory: 128Mi }, limits: { cpu: '1', memory: 512Mi } },
              }
          containers: [*filled]
  - name: sets no limit below a request
    object: { <<: *pod, spec: { containers: [{ <<: *web, resources: { requests: { memory: 2Gi } } }] } }
    expect:
      mutated:
        spec:
          { containers: [{ resources: { requests: { memory: 2Gi }, limits: { cpu: '1', memory: null } } }] }
  - name: sets no request above a limit
    object: { <<: *pod, spec: { containers: [{ <<: *web, resources: { limits: { cpu: 50m } } }] } }
    expect:
      mutated:
        spec:
          { containers: [{ resources: { requests: { cpu: null, memory: 128Mi }, limits: { cpu: 50m } } }] }
  - name: leaves a pod with a budget of its own alone
    object: { <<: *pod, spec: { resources: { limits: { memory: 64Mi } }, containers: [*web] } }
    expect: { allowed: true, mutated: false }
