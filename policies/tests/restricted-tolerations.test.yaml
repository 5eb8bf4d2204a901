# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: restricted-tolerations
policies: [../restricted-tolerations.yaml]
cases:
  - name: admits another toleration
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: &spec
        containers: [{ name: web, image: nginx }]
        tolerations: [{ key: spot, operator: Exists }]
    expect: { allowed: true }
  - name: denies the restricted one
    object:
      { <<: *pod, spec: &special { <<: *spec, tolerations: [{ key: special-nodes, operator: Exists }] } }
    expect: { allowed: false, rules: [system-nodes], message: special-nodes }
  - name: denies tolerating everything
    object: { <<: *pod, spec: { <<: *spec, tolerations: [{ operator: Exists }] } }
    expect: { allowed: false, message: tolerates every taint }
  - name: denies the Deployment, not only its pods
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web }
      spec:
        selector: { matchLabels: { app: web } }
        template: { metadata: { labels: { app: web } }, spec: *special }
    expect: { allowed: false, message: spec.template.spec.tolerations }
  - name: leaves the platform alone
    object: { <<: *pod, metadata: { namespace: platform-logs, name: agent }, spec: *special }
    expect: { allowed: true }
