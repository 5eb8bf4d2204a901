# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: unique-ingress-paths
spec:
  description: Only one Ingress of a class routes each path of a host, even within a namespace.
  match: { kinds: [Ingress] }
  variables:
    - name: class
      cel: >-
        object.spec.?ingressClassName
          .or(object.metadata.?annotations[?'kubernetes.io/ingress.class']).orValue('')
    # A canary repeats the routes of the Ingress that it takes traffic from, and only another canary is in its way.
    - name: isCanary
      cel: object.metadata.?annotations[?'nginx.ingress.kubernetes.io/canary'].orValue('') == 'true'
    # An Exact path comes before a prefix, so both can be there. A prefix disregards a slash at its end.
    - name: routes
      cel: >-
        object.spec.?rules.orValue([]).map(rule,
          rule.?http.paths.orValue([]).map(route,
            route.?pathType.orValue('') == 'Exact'
              ? [rule.?host.orValue(''), route.?path.orValue('/'), 'Exact']
              : [rule.?host.orValue(''), '/' + route.?path.orValue('').split('/').filter(part, part != '').join('/')])
        ).flatten()
  rules:
    - name: host-and-path
      message: the host and path {{ key }} are routed by the Ingress {{ holder }} already
      unique:
        per: [variables.class, variables.isCanary]
        keys:
          - variables.routes[*]
