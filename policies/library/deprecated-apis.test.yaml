apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: deprecated-apis }
policies: [deprecated-apis.yaml]
cases:
  - name: admits the current version
    object:
      apiVersion: flowcontrol.apiserver.k8s.io/v1
      kind: FlowSchema
      metadata: { name: app }
    expect: { allowed: true }
  - name: denies a listed one
    object:
      apiVersion: flowcontrol.apiserver.k8s.io/v1beta3
      kind: FlowSchema
      metadata: { name: app }
    expect: { allowed: false, rules: [manifest], message: gone in Kubernetes 1.32 }
  - name: denies it after the API server has converted it
    object:
      apiVersion: admission.k8s.io/v1
      kind: AdmissionReview
      request:
        operation: CREATE
        requestKind:
          group: flowcontrol.apiserver.k8s.io
          version: v1beta3
          kind: FlowSchema
        object:
          apiVersion: flowcontrol.apiserver.k8s.io/v1
          kind: FlowSchema
          metadata: { name: app }
    expect: { allowed: false, rules: [request] }
