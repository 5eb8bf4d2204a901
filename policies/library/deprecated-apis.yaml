apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: deprecated-apis
  annotations:
    tallygate.dev/gatekeeper-kind: VerifyDeprecatedAPI
spec:
  description: Nothing is written through an API version that an upgrade will remove.
  match: { kinds: [FlowSchema, PriorityLevelConfiguration] }
  params:
    k8sVersion: '1.32'
    kvs:
      - deprecatedAPI: flowcontrol.apiserver.k8s.io/v1beta3
        kinds: [FlowSchema, PriorityLevelConfiguration]
        targetAPI: flowcontrol.apiserver.k8s.io/v1
  rules:
    - name: manifest
      forEach: { path: 'params.kvs[*]', as: api }
      when:
        - { path: object.kind, in: '{{ api.kinds }}' }
      require:
        - { path: object.apiVersion, notEquals: '{{ api.deprecatedAPI }}' }
      message: '{{ object.kind }} in {{ api.deprecatedAPI }} is gone in Kubernetes {{ params.k8sVersion }}; its replacement: {{ api.targetAPI }}'
    # The API server converts an object to the preferred version before it asks, and says what the client sent.
    - name: request
      forEach: { path: 'params.kvs[*]', as: api }
      when:
        - { path: request.requestKind.kind, in: '{{ api.kinds }}' }
        - { path: object.apiVersion, notEquals: '{{ api.deprecatedAPI }}' }
      require:
        - path: api.deprecatedAPI
          notEquals: "{{ request.requestKind.group ?? '' }}/{{ request.requestKind.version }}"
      message: '{{ object.kind }} in {{ api.deprecatedAPI }} is gone in Kubernetes {{ params.k8sVersion }}; its replacement: {{ api.targetAPI }}'
