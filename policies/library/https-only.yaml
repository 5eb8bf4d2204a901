apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: https-only
  annotations:
    tallygate.dev/gatekeeper-kind: K8sHttpsOnly
spec:
  description: Ingresses turn plain HTTP off and configure TLS.
  match: { kinds: [Ingress] }
  params:
    tlsOptional: false
  rules:
    - name: no-http
      require:
        # Unlike equals, like takes only a string.
        - path: object.metadata.annotations['kubernetes.io/ingress.allow-http']
          like: 'false'
      message: set the annotation kubernetes.io/ingress.allow-http to "false"
    - name: tls
      when:
        - { path: params.tlsOptional, notEquals: true }
      require:
        - { some: 'object.spec.tls[*]', exists: true }
      message: the Ingress needs an entry in spec.tls
