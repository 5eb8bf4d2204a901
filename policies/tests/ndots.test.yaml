# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: ndots
policies: [../ndots.yaml]
cases:
  - name: sets the option
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: { name: web, annotations: { example.com/ndots: '2' } }
      spec: &spec { containers: [{ name: web, image: nginx }] }
    expect:
      allowed: true
      mutated: { spec: { dnsConfig: { options: [{ name: ndots, value: '2' }] } } }
  - name: replaces its value, and keeps the other options
    object:
      <<: *pod
      spec: { <<: *spec, dnsConfig: { options: [{ name: ndots, value: '5' }, { name: edns0 }] } }
    expect:
      mutated: { spec: { dnsConfig: { options: [{ name: ndots, value: '2' }, { name: edns0 }] } } }
  - name: leaves other pods alone
    object: { <<: *pod, metadata: { name: web } }
    expect: { allowed: true, mutated: false }
  - name: denies a value that is no number
    object: { <<: *pod, metadata: { name: web, annotations: { example.com/ndots: two } } }
    expect: { allowed: false, rules: [valid], message: not two }
