apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: external-ips }
policies: [external-ips.yaml]
cases:
  - name: admits a listed address
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
      spec: { externalIPs: [203.0.113.10] }
    expect: { allowed: true }
  - name: denies another
    object:
      apiVersion: v1
      kind: Service
      metadata: { name: app }
      spec: { externalIPs: [203.0.113.10, 203.0.113.11] }
    expect: { allowed: false, rules: [address], message: 203.0.113.11 }
