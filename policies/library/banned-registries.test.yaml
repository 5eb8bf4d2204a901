# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: banned-registries
policies: [banned-registries.yaml]
cases:
  - name: denies an image that names no registry
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: web, image: 'nginx:1' }] }
    expect: { allowed: false, message: 'nginx:1 is pulled from docker.io' }
  - name: denies its other name, in an init container
    object:
      <<: *pod
      spec:
        containers: [&mirrored { name: web, image: 'mirror.example.com:5000/docker.io/nginx' }]
        initContainers: [{ name: setup, image: index.docker.io/library/busybox }]
    expect: { allowed: false, violations: 1 }
  - name: admits a mirror
    object: { <<: *pod, spec: { containers: [*mirrored] } }
    expect: { allowed: true }
