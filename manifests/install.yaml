# Written by "npm run generate" from manifests/chart, with its default values. Do not edit.
#
# To uninstall and keep your policies, leave the CRDs, which lack this label:
#   kubectl delete -f install.yaml -l app.kubernetes.io/name=tallygate
---
apiVersion: v1
kind: Namespace
metadata:
  name: tallygate-system
  labels:
    app.kubernetes.io/name: tallygate
    pod-security.kubernetes.io/enforce: restricted
---
# Tallygate fills in `webhooks`. The field is absent here, not empty, so that applying this again leaves it alone.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Keeps AKS from editing `namespaceSelector`.
    admissions.enforcer/disabled: "true"
---
# Tallygate fills in `webhooks`. The field is absent here, not empty, so that applying this again leaves it alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # Keeps AKS from editing `namespaceSelector`.
    admissions.enforcer/disabled: "true"
---
# Some clusters, GKE among them, admit a system priority class only where a quota covers it.
apiVersion: v1
kind: ResourceQuota
metadata:
  namespace: "tallygate-system"
  name: tallygate-critical-pods
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
spec:
  hard:
    pods: "100"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "tallygate-system"
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tallygate
      app.kubernetes.io/component: webhook
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "tallygate-system"
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
---
# Tallygate fills in `data`: the path token and, unless it is given certificates, its own.
apiVersion: v1
kind: Secret
metadata:
  namespace: "tallygate-system"
  name: tallygate-certs
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
type: Opaque
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/part-of: tallygate
  name: gateexceptions.tallygate.dev
spec:
  group: tallygate.dev
  names:
    categories:
    - tallygate
    kind: GateException
    listKind: GateExceptionList
    plural: gateexceptions
    singular: gateexception
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.policies
      name: Policy
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.warnings
      name: Warnings
      type: integer
    - jsonPath: .status.expired
      name: Expired
      type: boolean
    - jsonPath: .spec.expires
      name: Expires
      type: string
    - jsonPath: .spec.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Excepts some objects from some rules, for good or until it expires.
        properties:
          apiVersion:
            description: tallygate.dev/v1alpha1.
            type: string
          kind:
            description: GateException.
            type: string
          metadata:
            type: object
          spec:
            properties:
              expires:
                description: When it stops applying.
                type: string
              match:
                description: The objects that are not judged. They still count, and
                  still hold their keys.
                properties:
                  any:
                    description: Alternatives, of which one must hold beside the other
                      fields.
                    items:
                      properties:
                        excludeGroups:
                          description: Globs; none of the requester's groups may fit
                            one.
                          items:
                            type: string
                          type: array
                        excludeNamespaces:
                          description: Globs; the namespace must fit none.
                          items:
                            type: string
                          type: array
                        excludeUsers:
                          description: Globs; the requester's name must fit none.
                          items:
                            type: string
                          type: array
                        groups:
                          description: Globs; one of the requester's groups must fit
                            one.
                          items:
                            type: string
                          type: array
                        kinds:
                          description: Pod, Deployment.apps, Kind.v1.group to pin
                            a version, or *.
                          items:
                            type: string
                          type: array
                        names:
                          description: Globs; the name, or else generateName, must
                            fit one.
                          items:
                            type: string
                          type: array
                        namespaceSelector:
                          description: Selects by the namespace's labels.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: 'How the label is tested. One of:
                                      In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                  values:
                                    description: For In and NotIn.
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              description: Labels that must have these values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        namespaces:
                          description: Globs; the namespace must fit one. A Namespace
                            is matched by its own name.
                          items:
                            type: string
                          type: array
                        objectSelector:
                          description: Selects by the object's labels.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: 'How the label is tested. One of:
                                      In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                  values:
                                    description: For In and NotIn.
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              description: Labels that must have these values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        scope:
                          description: 'Only cluster-scoped or only namespaced objects.
                            One of: *, Cluster, Namespaced.'
                          type: string
                        users:
                          description: Globs; the requester's name must fit one.
                          items:
                            type: string
                          type: array
                        where:
                          description: Conditions on the object and its namespace.
                          items:
                            properties:
                              all:
                                description: Conditions that must all hold.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              any:
                                description: Conditions of which one must hold.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              as:
                                description: Names each value of every, some or none,
                                  for satisfies and message.
                                type: string
                              atLeast:
                                description: The number, quantity or time is this
                                  or above.
                                x-kubernetes-preserve-unknown-fields: true
                              atMost:
                                description: The number, quantity or time is this
                                  or below.
                                x-kubernetes-preserve-unknown-fields: true
                              cel:
                                description: A CEL expression that must be true.
                                type: string
                              endsWith:
                                description: The string ends with this, or with any
                                  of these.
                                x-kubernetes-preserve-unknown-fields: true
                              equals:
                                description: The value equals this. A boolean or number
                                  also equals its string form.
                                x-kubernetes-preserve-unknown-fields: true
                              every:
                                description: Every value at this path must pass.
                                type: string
                              exists:
                                description: The value is (true) or is not (false)
                                  there.
                                type: boolean
                              greaterThan:
                                description: The number, quantity or time is above
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              in:
                                description: The value equals one of these.
                                x-kubernetes-preserve-unknown-fields: true
                              lessThan:
                                description: The number, quantity or time is below
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              like:
                                description: The string fits this glob, or any of
                                  these.
                                x-kubernetes-preserve-unknown-fields: true
                              matches:
                                description: This RE2 expression, or any of these,
                                  matches somewhere in the string.
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: 'Under require: the message when this
                                  fails. It can read value and field.'
                                type: string
                              none:
                                description: No value at this path may pass.
                                type: string
                              not:
                                description: A condition that must not hold.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              notEquals:
                                description: The value is missing or differs from
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              notIn:
                                description: The value is missing or equals none of
                                  these.
                                x-kubernetes-preserve-unknown-fields: true
                              path:
                                description: Tests the one value at this path.
                                type: string
                              satisfies:
                                description: Conditions on each value of every, some
                                  or none.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              some:
                                description: At least one value at this path must
                                  pass.
                                type: string
                              startsWith:
                                description: The string starts with this, or with
                                  any of these.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  excludeGroups:
                    description: Globs; none of the requester's groups may fit one.
                    items:
                      type: string
                    type: array
                  excludeNamespaces:
                    description: Globs; the namespace must fit none.
                    items:
                      type: string
                    type: array
                  excludeUsers:
                    description: Globs; the requester's name must fit none.
                    items:
                      type: string
                    type: array
                  groups:
                    description: Globs; one of the requester's groups must fit one.
                    items:
                      type: string
                    type: array
                  kinds:
                    description: Pod, Deployment.apps, Kind.v1.group to pin a version,
                      or *.
                    items:
                      type: string
                    type: array
                  names:
                    description: Globs; the name, or else generateName, must fit one.
                    items:
                      type: string
                    type: array
                  namespaceSelector:
                    description: Selects by the namespace's labels.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: 'How the label is tested. One of: In, NotIn,
                                Exists, DoesNotExist.'
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  namespaces:
                    description: Globs; the namespace must fit one. A Namespace is
                      matched by its own name.
                    items:
                      type: string
                    type: array
                  objectSelector:
                    description: Selects by the object's labels.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: 'How the label is tested. One of: In, NotIn,
                                Exists, DoesNotExist.'
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  operations:
                    description: 'Default: CREATE and UPDATE; CREATE for mutate; CONNECT
                      for exec and the like.'
                    items:
                      description: 'One of: CREATE, UPDATE, DELETE, CONNECT.'
                      type: string
                    type: array
                  scope:
                    description: 'Only cluster-scoped or only namespaced objects.
                      One of: *, Cluster, Namespaced.'
                    type: string
                  subresources:
                    description: Judge these (scale, exec, eviction, status) instead;
                      "" is the object itself.
                    items:
                      type: string
                    type: array
                  users:
                    description: Globs; the requester's name must fit one.
                    items:
                      type: string
                    type: array
                  where:
                    description: Conditions on the object and its namespace.
                    items:
                      properties:
                        all:
                          description: Conditions that must all hold.
                          items:
                            description: It has the same fields as the condition around
                              it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        any:
                          description: Conditions of which one must hold.
                          items:
                            description: It has the same fields as the condition around
                              it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        as:
                          description: Names each value of every, some or none, for
                            satisfies and message.
                          type: string
                        atLeast:
                          description: The number, quantity or time is this or above.
                          x-kubernetes-preserve-unknown-fields: true
                        atMost:
                          description: The number, quantity or time is this or below.
                          x-kubernetes-preserve-unknown-fields: true
                        cel:
                          description: A CEL expression that must be true.
                          type: string
                        endsWith:
                          description: The string ends with this, or with any of these.
                          x-kubernetes-preserve-unknown-fields: true
                        equals:
                          description: The value equals this. A boolean or number
                            also equals its string form.
                          x-kubernetes-preserve-unknown-fields: true
                        every:
                          description: Every value at this path must pass.
                          type: string
                        exists:
                          description: The value is (true) or is not (false) there.
                          type: boolean
                        greaterThan:
                          description: The number, quantity or time is above this.
                          x-kubernetes-preserve-unknown-fields: true
                        in:
                          description: The value equals one of these.
                          x-kubernetes-preserve-unknown-fields: true
                        lessThan:
                          description: The number, quantity or time is below this.
                          x-kubernetes-preserve-unknown-fields: true
                        like:
                          description: The string fits this glob, or any of these.
                          x-kubernetes-preserve-unknown-fields: true
                        matches:
                          description: This RE2 expression, or any of these, matches
                            somewhere in the string.
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: 'Under require: the message when this fails.
                            It can read value and field.'
                          type: string
                        none:
                          description: No value at this path may pass.
                          type: string
                        not:
                          description: A condition that must not hold.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        notEquals:
                          description: The value is missing or differs from this.
                          x-kubernetes-preserve-unknown-fields: true
                        notIn:
                          description: The value is missing or equals none of these.
                          x-kubernetes-preserve-unknown-fields: true
                        path:
                          description: Tests the one value at this path.
                          type: string
                        satisfies:
                          description: Conditions on each value of every, some or
                            none.
                          items:
                            description: It has the same fields as the condition around
                              it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        some:
                          description: At least one value at this path must pass.
                          type: string
                        startsWith:
                          description: The string starts with this, or with any of
                            these.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              policies:
                description: What the objects are excepted from.
                items:
                  properties:
                    name:
                      description: A GatePolicy.
                      type: string
                    rules:
                      description: 'Default: all of its rules.'
                      items:
                        type: string
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              reason:
                description: Why, for whoever finds it later.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Written by Tallygate.
            properties:
              conditions:
                description: 'Accepted: it compiles.'
                items:
                  description: A condition.
                  properties:
                    lastTransitionTime:
                      description: When its status last changed.
                      type: string
                    message:
                      description: Why, and what to do about it.
                      type: string
                    observedGeneration:
                      description: The generation that it is about.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: What it is about.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              expired:
                description: Whether it is past its expiry.
                type: boolean
              kinds:
                additionalProperties:
                  type: string
                description: The group that each custom kind meant when it was first
                  named without one, and still means.
                type: object
              lastAccepted:
                description: The latest generation that compiled. It stays in force
                  after a broken edit.
                properties:
                  generation:
                    description: Its number.
                    format: int64
                    type: integer
                  spec:
                    description: Its spec. A large one is held under gzip, or marked
                      as omitted if the object has no room for it.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                description: The latest generation that Tallygate has seen.
                format: int64
                type: integer
              policies:
                description: The policies that it names, with commas between them.
                type: string
              warnings:
                description: How many warnings it has. The message of the condition
                  Accepted gives them.
                format: int64
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/part-of: tallygate
  name: gateledgers.tallygate.dev
spec:
  group: tallygate.dev
  names:
    kind: GateLedger
    listKind: GateLedgerList
    plural: gateledgers
    singular: gateledger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Writes that were admitted but not yet seen in a watch. It keeps
          limits exact across replicas.
        properties:
          apiVersion:
            description: tallygate.dev/v1alpha1.
            type: string
          kind:
            description: GateLedger.
            type: string
          metadata:
            type: object
          spec:
            description: Written by the replicas. Do not edit it.
            properties:
              floors:
                additionalProperties:
                  type: string
                description: For each kind, the resourceVersion that an index must
                  have reached to be decided from.
                type: object
              format:
                description: The version of this layout.
                format: int64
                type: integer
              holds:
                description: The holds, encoded.
                type: string
              rates:
                description: The counts of rate rules, encoded. A ledger has these
                  or holds.
                type: string
              uid:
                description: The identity of the ledger that these holds were written
                  to.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/part-of: tallygate
  name: gatepolicies.tallygate.dev
spec:
  group: tallygate.dev
  names:
    categories:
    - tallygate
    kind: GatePolicy
    listKind: GatePolicyList
    plural: gatepolicies
    singular: gatepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.action
      name: Action
      type: string
    - jsonPath: .status.conditions[?(@.type=="Enforced")].status
      name: Enforced
      type: string
    - jsonPath: .status.enforcedReplicas
      name: Replicas
      type: string
    - jsonPath: .status.audit.violations
      name: Violations
      type: integer
    - jsonPath: .status.warnings
      name: Warnings
      type: integer
    - jsonPath: .status.audit.matches.idle
      name: Idle
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Enforced")].reason
      name: Reason
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Rules that Tallygate applies to requests, and audits stored objects
          against.
        properties:
          apiVersion:
            description: tallygate.dev/v1alpha1.
            type: string
          kind:
            description: GatePolicy.
            type: string
          metadata:
            type: object
          spec:
            properties:
              action:
                description: Deny or Enforce, which are the same (the default), Warn
                  (admit with a warning) or Audit (admit, and record).
                type: string
              consistency:
                description: 'For limit and unique: Exact (the default) holds across
                  replicas; Local, on one.'
                type: string
              description:
                description: For people.
                type: string
              existingViolations:
                description: Allow (the default, unless it reads now) lets an UPDATE
                  through that changes nothing that a require rule reads; AllowChanges,
                  any UPDATE of an object that violated it already; Deny, none.
                type: string
              failurePolicy:
                description: 'What happens when a Deny rule can''t be decided. Default:
                  Fail. One of: Fail, Ignore.'
                type: string
              help:
                description: A link or a line of help, which a tenant is given with
                  the rule's messages. It is not a template.
                type: string
              match:
                description: Who is judged. A rule's kinds, subresources and operations
                  replace the policy's; the rest narrows it.
                properties:
                  any:
                    description: Alternatives, of which one must hold beside the other
                      fields.
                    items:
                      properties:
                        excludeGroups:
                          description: Globs; none of the requester's groups may fit
                            one.
                          items:
                            type: string
                          type: array
                        excludeNamespaces:
                          description: Globs; the namespace must fit none.
                          items:
                            type: string
                          type: array
                        excludeUsers:
                          description: Globs; the requester's name must fit none.
                          items:
                            type: string
                          type: array
                        groups:
                          description: Globs; one of the requester's groups must fit
                            one.
                          items:
                            type: string
                          type: array
                        kinds:
                          description: Pod, Deployment.apps, Kind.v1.group to pin
                            a version, or *.
                          items:
                            type: string
                          type: array
                        names:
                          description: Globs; the name, or else generateName, must
                            fit one.
                          items:
                            type: string
                          type: array
                        namespaceSelector:
                          description: Selects by the namespace's labels.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: 'How the label is tested. One of:
                                      In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                  values:
                                    description: For In and NotIn.
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              description: Labels that must have these values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        namespaces:
                          description: Globs; the namespace must fit one. A Namespace
                            is matched by its own name.
                          items:
                            type: string
                          type: array
                        objectSelector:
                          description: Selects by the object's labels.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: 'How the label is tested. One of:
                                      In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                  values:
                                    description: For In and NotIn.
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              description: Labels that must have these values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        scope:
                          description: 'Only cluster-scoped or only namespaced objects.
                            One of: *, Cluster, Namespaced.'
                          type: string
                        users:
                          description: Globs; the requester's name must fit one.
                          items:
                            type: string
                          type: array
                        where:
                          description: Conditions on the object and its namespace.
                          items:
                            properties:
                              all:
                                description: Conditions that must all hold.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              any:
                                description: Conditions of which one must hold.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              as:
                                description: Names each value of every, some or none,
                                  for satisfies and message.
                                type: string
                              atLeast:
                                description: The number, quantity or time is this
                                  or above.
                                x-kubernetes-preserve-unknown-fields: true
                              atMost:
                                description: The number, quantity or time is this
                                  or below.
                                x-kubernetes-preserve-unknown-fields: true
                              cel:
                                description: A CEL expression that must be true.
                                type: string
                              endsWith:
                                description: The string ends with this, or with any
                                  of these.
                                x-kubernetes-preserve-unknown-fields: true
                              equals:
                                description: The value equals this. A boolean or number
                                  also equals its string form.
                                x-kubernetes-preserve-unknown-fields: true
                              every:
                                description: Every value at this path must pass.
                                type: string
                              exists:
                                description: The value is (true) or is not (false)
                                  there.
                                type: boolean
                              greaterThan:
                                description: The number, quantity or time is above
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              in:
                                description: The value equals one of these.
                                x-kubernetes-preserve-unknown-fields: true
                              lessThan:
                                description: The number, quantity or time is below
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              like:
                                description: The string fits this glob, or any of
                                  these.
                                x-kubernetes-preserve-unknown-fields: true
                              matches:
                                description: This RE2 expression, or any of these,
                                  matches somewhere in the string.
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: 'Under require: the message when this
                                  fails. It can read value and field.'
                                type: string
                              none:
                                description: No value at this path may pass.
                                type: string
                              not:
                                description: A condition that must not hold.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              notEquals:
                                description: The value is missing or differs from
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              notIn:
                                description: The value is missing or equals none of
                                  these.
                                x-kubernetes-preserve-unknown-fields: true
                              path:
                                description: Tests the one value at this path.
                                type: string
                              satisfies:
                                description: Conditions on each value of every, some
                                  or none.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              some:
                                description: At least one value at this path must
                                  pass.
                                type: string
                              startsWith:
                                description: The string starts with this, or with
                                  any of these.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  excludeGroups:
                    description: Globs; none of the requester's groups may fit one.
                    items:
                      type: string
                    type: array
                  excludeNamespaces:
                    description: Globs; the namespace must fit none.
                    items:
                      type: string
                    type: array
                  excludeUsers:
                    description: Globs; the requester's name must fit none.
                    items:
                      type: string
                    type: array
                  followEviction:
                    description: Whether an eviction is judged as a DELETE of its
                      pod. Default false, with a warning.
                    type: boolean
                  followPodEdits:
                    description: 'Default true: a pod''s ephemeralcontainers and resize
                      are judged as an UPDATE of it.'
                    type: boolean
                  followScale:
                    description: 'Whether scale is judged as an UPDATE of its workload.
                      Default: if the rule reads the number of replicas.'
                    type: boolean
                  followStatus:
                    description: 'Default true: metadata written through status, finalize
                      or a Binding is judged as an UPDATE.'
                    type: boolean
                  groups:
                    description: Globs; one of the requester's groups must fit one.
                    items:
                      type: string
                    type: array
                  kinds:
                    description: Pod, Deployment.apps, Kind.v1.group to pin a version,
                      or *.
                    items:
                      type: string
                    type: array
                  names:
                    description: Globs; the name, or else generateName, must fit one.
                    items:
                      type: string
                    type: array
                  namespaceSelector:
                    description: Selects by the namespace's labels.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: 'How the label is tested. One of: In, NotIn,
                                Exists, DoesNotExist.'
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  namespaces:
                    description: Globs; the namespace must fit one. A Namespace is
                      matched by its own name.
                    items:
                      type: string
                    type: array
                  objectSelector:
                    description: Selects by the object's labels.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: 'How the label is tested. One of: In, NotIn,
                                Exists, DoesNotExist.'
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  operations:
                    description: 'Default: CREATE and UPDATE; CREATE for mutate; CONNECT
                      for exec and the like.'
                    items:
                      description: 'One of: CREATE, UPDATE, DELETE, CONNECT.'
                      type: string
                    type: array
                  podTemplates:
                    description: Also judge the pods that the built-in workloads'
                      templates would make; or AsWritten, the templates alone.
                    x-kubernetes-preserve-unknown-fields: true
                  scope:
                    description: 'Only cluster-scoped or only namespaced objects.
                      One of: *, Cluster, Namespaced.'
                    type: string
                  subresources:
                    description: Judge these (scale, exec, eviction, status) instead;
                      "" is the object itself.
                    items:
                      type: string
                    type: array
                  users:
                    description: Globs; the requester's name must fit one.
                    items:
                      type: string
                    type: array
                  where:
                    description: Conditions on the object and its namespace.
                    items:
                      properties:
                        all:
                          description: Conditions that must all hold.
                          items:
                            description: It has the same fields as the condition around
                              it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        any:
                          description: Conditions of which one must hold.
                          items:
                            description: It has the same fields as the condition around
                              it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        as:
                          description: Names each value of every, some or none, for
                            satisfies and message.
                          type: string
                        atLeast:
                          description: The number, quantity or time is this or above.
                          x-kubernetes-preserve-unknown-fields: true
                        atMost:
                          description: The number, quantity or time is this or below.
                          x-kubernetes-preserve-unknown-fields: true
                        cel:
                          description: A CEL expression that must be true.
                          type: string
                        endsWith:
                          description: The string ends with this, or with any of these.
                          x-kubernetes-preserve-unknown-fields: true
                        equals:
                          description: The value equals this. A boolean or number
                            also equals its string form.
                          x-kubernetes-preserve-unknown-fields: true
                        every:
                          description: Every value at this path must pass.
                          type: string
                        exists:
                          description: The value is (true) or is not (false) there.
                          type: boolean
                        greaterThan:
                          description: The number, quantity or time is above this.
                          x-kubernetes-preserve-unknown-fields: true
                        in:
                          description: The value equals one of these.
                          x-kubernetes-preserve-unknown-fields: true
                        lessThan:
                          description: The number, quantity or time is below this.
                          x-kubernetes-preserve-unknown-fields: true
                        like:
                          description: The string fits this glob, or any of these.
                          x-kubernetes-preserve-unknown-fields: true
                        matches:
                          description: This RE2 expression, or any of these, matches
                            somewhere in the string.
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: 'Under require: the message when this fails.
                            It can read value and field.'
                          type: string
                        none:
                          description: No value at this path may pass.
                          type: string
                        not:
                          description: A condition that must not hold.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        notEquals:
                          description: The value is missing or differs from this.
                          x-kubernetes-preserve-unknown-fields: true
                        notIn:
                          description: The value is missing or equals none of these.
                          x-kubernetes-preserve-unknown-fields: true
                        path:
                          description: Tests the one value at this path.
                          type: string
                        satisfies:
                          description: Conditions on each value of every, some or
                            none.
                          items:
                            description: It has the same fields as the condition around
                              it.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        some:
                          description: At least one value at this path must pass.
                          type: string
                        startsWith:
                          description: The string starts with this, or with any of
                            these.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  withoutNamespace:
                    description: 'For check and test: how the filters take a manifest
                      that omits its namespace. Default: AsDefault. One of: AsDefault,
                      AsClusterScoped, Skip.'
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              params:
                description: Free-form values for the rules to read.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              rules:
                description: 'Each has exactly one of: require, limit, unique, rate,
                  reference, placement, mutate, generate.'
                items:
                  properties:
                    action:
                      description: Deny or Enforce, which are the same (the default),
                        Warn (admit with a warning) or Audit (admit, and record).
                      type: string
                    description:
                      description: For people.
                      type: string
                    existingViolations:
                      description: Allow (the default, unless it reads now) lets an
                        UPDATE through that changes nothing that a require rule reads;
                        AllowChanges, any UPDATE of an object that violated it already;
                        Deny, none.
                      type: string
                    forEach:
                      description: Runs a require or mutate rule once for each element.
                      properties:
                        as:
                          description: Names the element.
                          type: string
                        path:
                          description: Yields the elements.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    generate:
                      description: Keeps a companion object beside every matching
                        one.
                      properties:
                        addedFields:
                          description: 'What becomes of fields that others add outside
                            its metadata and status. Default: Remove. One of: Remove,
                            Keep.'
                          type: string
                        from:
                          description: A template for fields to start from, such as
                            those of an object that is copied.
                          type: string
                        object:
                          description: The companion, whose strings may hold templates.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        synchronize:
                          description: 'False makes the companion once, and then leaves
                            it to its users. Default: true.'
                          type: boolean
                        whenRuleRemoved:
                          description: 'What becomes of the companion when the rule
                            or its policy goes. Default: Delete, if it is synchronized.
                            One of: Delete, Retain.'
                          type: string
                        whenTriggerRemoved:
                          description: 'What becomes of it when the object beside
                            it is deleted or stops matching. Default: Delete, if it
                            is synchronized. One of: Delete, Retain.'
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    help:
                      description: A link or a line of help, which a tenant is given
                        with the rule's messages. It is not a template.
                      type: string
                    limit:
                      description: A maximum for each group of objects.
                      properties:
                        adds:
                          description: Judge every matching request, as adding this
                            much to the total as it stands, whatever its object counts
                            for.
                          x-kubernetes-preserve-unknown-fields: true
                        allowRollouts:
                          description: An open breaker still admits the pods of a
                            newer revision of a workload that it counts.
                          type: boolean
                        excludeSelf:
                          description: 'With adds: leave the request''s own object,
                            as it is stored, out of the total.'
                          type: boolean
                        max:
                          description: 'The most that a group may have: a number,
                            a quantity or a template.'
                          x-kubernetes-preserve-unknown-fields: true
                        of:
                          description: What is counted, if not what the rule's match
                            selects.
                          properties:
                            any:
                              description: Alternatives, of which one must hold beside
                                the other fields.
                              items:
                                properties:
                                  excludeNamespaces:
                                    description: Globs; the namespace must fit none.
                                    items:
                                      type: string
                                    type: array
                                  kinds:
                                    description: Pod, Deployment.apps, Kind.v1.group
                                      to pin a version, or *.
                                    items:
                                      type: string
                                    type: array
                                  names:
                                    description: Globs; the name, or else generateName,
                                      must fit one.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: Selects by the namespace's labels.
                                    properties:
                                      matchExpressions:
                                        description: Requirements that must all hold.
                                        items:
                                          properties:
                                            key:
                                              description: The label.
                                              type: string
                                            operator:
                                              description: 'How the label is tested.
                                                One of: In, NotIn, Exists, DoesNotExist.'
                                              type: string
                                            values:
                                              description: For In and NotIn.
                                              items:
                                                x-kubernetes-preserve-unknown-fields: true
                                              type: array
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      matchLabels:
                                        description: Labels that must have these values.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Globs; the namespace must fit one.
                                      A Namespace is matched by its own name.
                                    items:
                                      type: string
                                    type: array
                                  objectSelector:
                                    description: Selects by the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: Requirements that must all hold.
                                        items:
                                          properties:
                                            key:
                                              description: The label.
                                              type: string
                                            operator:
                                              description: 'How the label is tested.
                                                One of: In, NotIn, Exists, DoesNotExist.'
                                              type: string
                                            values:
                                              description: For In and NotIn.
                                              items:
                                                x-kubernetes-preserve-unknown-fields: true
                                              type: array
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      matchLabels:
                                        description: Labels that must have these values.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  scope:
                                    description: 'Only cluster-scoped or only namespaced
                                      objects. One of: *, Cluster, Namespaced.'
                                    type: string
                                  where:
                                    description: Conditions on the object and its
                                      namespace.
                                    items:
                                      properties:
                                        all:
                                          description: Conditions that must all hold.
                                          items:
                                            description: It has the same fields as
                                              the condition around it.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: array
                                        any:
                                          description: Conditions of which one must
                                            hold.
                                          items:
                                            description: It has the same fields as
                                              the condition around it.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: array
                                        as:
                                          description: Names each value of every,
                                            some or none, for satisfies and message.
                                          type: string
                                        atLeast:
                                          description: The number, quantity or time
                                            is this or above.
                                          x-kubernetes-preserve-unknown-fields: true
                                        atMost:
                                          description: The number, quantity or time
                                            is this or below.
                                          x-kubernetes-preserve-unknown-fields: true
                                        cel:
                                          description: A CEL expression that must
                                            be true.
                                          type: string
                                        endsWith:
                                          description: The string ends with this,
                                            or with any of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                        equals:
                                          description: The value equals this. A boolean
                                            or number also equals its string form.
                                          x-kubernetes-preserve-unknown-fields: true
                                        every:
                                          description: Every value at this path must
                                            pass.
                                          type: string
                                        exists:
                                          description: The value is (true) or is not
                                            (false) there.
                                          type: boolean
                                        greaterThan:
                                          description: The number, quantity or time
                                            is above this.
                                          x-kubernetes-preserve-unknown-fields: true
                                        in:
                                          description: The value equals one of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                        lessThan:
                                          description: The number, quantity or time
                                            is below this.
                                          x-kubernetes-preserve-unknown-fields: true
                                        like:
                                          description: The string fits this glob,
                                            or any of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                        matches:
                                          description: This RE2 expression, or any
                                            of these, matches somewhere in the string.
                                          x-kubernetes-preserve-unknown-fields: true
                                        message:
                                          description: 'Under require: the message
                                            when this fails. It can read value and
                                            field.'
                                          type: string
                                        none:
                                          description: No value at this path may pass.
                                          type: string
                                        not:
                                          description: A condition that must not hold.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        notEquals:
                                          description: The value is missing or differs
                                            from this.
                                          x-kubernetes-preserve-unknown-fields: true
                                        notIn:
                                          description: The value is missing or equals
                                            none of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                        path:
                                          description: Tests the one value at this
                                            path.
                                          type: string
                                        satisfies:
                                          description: Conditions on each value of
                                            every, some or none.
                                          items:
                                            description: It has the same fields as
                                              the condition around it.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: array
                                        some:
                                          description: At least one value at this
                                            path must pass.
                                          type: string
                                        startsWith:
                                          description: The string starts with this,
                                            or with any of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            excludeNamespaces:
                              description: Globs; the namespace must fit none.
                              items:
                                type: string
                              type: array
                            kinds:
                              description: Pod, Deployment.apps, Kind.v1.group to
                                pin a version, or *.
                              items:
                                type: string
                              type: array
                            names:
                              description: Globs; the name, or else generateName,
                                must fit one.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: Selects by the namespace's labels.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    properties:
                                      key:
                                        description: The label.
                                        type: string
                                      operator:
                                        description: 'How the label is tested. One
                                          of: In, NotIn, Exists, DoesNotExist.'
                                        type: string
                                      values:
                                        description: For In and NotIn.
                                        items:
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: array
                                matchLabels:
                                  description: Labels that must have these values.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Globs; the namespace must fit one. A Namespace
                                is matched by its own name.
                              items:
                                type: string
                              type: array
                            objectSelector:
                              description: Selects by the object's labels.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    properties:
                                      key:
                                        description: The label.
                                        type: string
                                      operator:
                                        description: 'How the label is tested. One
                                          of: In, NotIn, Exists, DoesNotExist.'
                                        type: string
                                      values:
                                        description: For In and NotIn.
                                        items:
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: array
                                matchLabels:
                                  description: Labels that must have these values.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            scope:
                              description: 'Only cluster-scoped or only namespaced
                                objects. One of: *, Cluster, Namespaced.'
                              type: string
                            where:
                              description: Conditions on the object and its namespace.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  as:
                                    description: Names each value of every, some or
                                      none, for satisfies and message.
                                    type: string
                                  atLeast:
                                    description: The number, quantity or time is this
                                      or above.
                                    x-kubernetes-preserve-unknown-fields: true
                                  atMost:
                                    description: The number, quantity or time is this
                                      or below.
                                    x-kubernetes-preserve-unknown-fields: true
                                  cel:
                                    description: A CEL expression that must be true.
                                    type: string
                                  endsWith:
                                    description: The string ends with this, or with
                                      any of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  equals:
                                    description: The value equals this. A boolean
                                      or number also equals its string form.
                                    x-kubernetes-preserve-unknown-fields: true
                                  every:
                                    description: Every value at this path must pass.
                                    type: string
                                  exists:
                                    description: The value is (true) or is not (false)
                                      there.
                                    type: boolean
                                  greaterThan:
                                    description: The number, quantity or time is above
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  in:
                                    description: The value equals one of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  lessThan:
                                    description: The number, quantity or time is below
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  like:
                                    description: The string fits this glob, or any
                                      of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  matches:
                                    description: This RE2 expression, or any of these,
                                      matches somewhere in the string.
                                    x-kubernetes-preserve-unknown-fields: true
                                  message:
                                    description: 'Under require: the message when
                                      this fails. It can read value and field.'
                                    type: string
                                  none:
                                    description: No value at this path may pass.
                                    type: string
                                  not:
                                    description: A condition that must not hold.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  notEquals:
                                    description: The value is missing or differs from
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  notIn:
                                    description: The value is missing or equals none
                                      of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  path:
                                    description: Tests the one value at this path.
                                    type: string
                                  satisfies:
                                    description: Conditions on each value of every,
                                      some or none.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  some:
                                    description: At least one value at this path must
                                      pass.
                                    type: string
                                  startsWith:
                                    description: The string starts with this, or with
                                      any of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        per:
                          description: Paths that form a group's key. An object with
                            a missing part is in no group.
                          items:
                            type: string
                          type: array
                        podStates:
                          description: Count only pods in one of these phases or containers'
                            waiting reasons, or CrashLooping.
                          items:
                            type: string
                          type: array
                        showUsage:
                          description: 'Whether GateUsage shows its groups. Default:
                            only if the namespace alone decides the group.'
                          type: boolean
                        steer:
                          description: 'For a limit that reads node: also steer pods
                            away from the nodes where their group is full.'
                          type: boolean
                        sum:
                          description: Add up the quantities at this path instead
                            of counting.
                          type: string
                        terminating:
                          description: 'Whether an object that is being deleted counts.
                            Default: Count. One of: Count, UntilGracePeriodEnds, Ignore.'
                          type: string
                        warnAt:
                          description: From this percentage of max, such as 80%, or
                            this amount on, a request is admitted with a warning.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    match:
                      description: Who is judged. A rule's kinds, subresources and
                        operations replace the policy's; the rest narrows it.
                      properties:
                        any:
                          description: Alternatives, of which one must hold beside
                            the other fields.
                          items:
                            properties:
                              excludeGroups:
                                description: Globs; none of the requester's groups
                                  may fit one.
                                items:
                                  type: string
                                type: array
                              excludeNamespaces:
                                description: Globs; the namespace must fit none.
                                items:
                                  type: string
                                type: array
                              excludeUsers:
                                description: Globs; the requester's name must fit
                                  none.
                                items:
                                  type: string
                                type: array
                              groups:
                                description: Globs; one of the requester's groups
                                  must fit one.
                                items:
                                  type: string
                                type: array
                              kinds:
                                description: Pod, Deployment.apps, Kind.v1.group to
                                  pin a version, or *.
                                items:
                                  type: string
                                type: array
                              names:
                                description: Globs; the name, or else generateName,
                                  must fit one.
                                items:
                                  type: string
                                type: array
                              namespaceSelector:
                                description: Selects by the namespace's labels.
                                properties:
                                  matchExpressions:
                                    description: Requirements that must all hold.
                                    items:
                                      properties:
                                        key:
                                          description: The label.
                                          type: string
                                        operator:
                                          description: 'How the label is tested. One
                                            of: In, NotIn, Exists, DoesNotExist.'
                                          type: string
                                        values:
                                          description: For In and NotIn.
                                          items:
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: array
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  matchLabels:
                                    description: Labels that must have these values.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              namespaces:
                                description: Globs; the namespace must fit one. A
                                  Namespace is matched by its own name.
                                items:
                                  type: string
                                type: array
                              objectSelector:
                                description: Selects by the object's labels.
                                properties:
                                  matchExpressions:
                                    description: Requirements that must all hold.
                                    items:
                                      properties:
                                        key:
                                          description: The label.
                                          type: string
                                        operator:
                                          description: 'How the label is tested. One
                                            of: In, NotIn, Exists, DoesNotExist.'
                                          type: string
                                        values:
                                          description: For In and NotIn.
                                          items:
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: array
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  matchLabels:
                                    description: Labels that must have these values.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              scope:
                                description: 'Only cluster-scoped or only namespaced
                                  objects. One of: *, Cluster, Namespaced.'
                                type: string
                              users:
                                description: Globs; the requester's name must fit
                                  one.
                                items:
                                  type: string
                                type: array
                              where:
                                description: Conditions on the object and its namespace.
                                items:
                                  properties:
                                    all:
                                      description: Conditions that must all hold.
                                      items:
                                        description: It has the same fields as the
                                          condition around it.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      type: array
                                    any:
                                      description: Conditions of which one must hold.
                                      items:
                                        description: It has the same fields as the
                                          condition around it.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      type: array
                                    as:
                                      description: Names each value of every, some
                                        or none, for satisfies and message.
                                      type: string
                                    atLeast:
                                      description: The number, quantity or time is
                                        this or above.
                                      x-kubernetes-preserve-unknown-fields: true
                                    atMost:
                                      description: The number, quantity or time is
                                        this or below.
                                      x-kubernetes-preserve-unknown-fields: true
                                    cel:
                                      description: A CEL expression that must be true.
                                      type: string
                                    endsWith:
                                      description: The string ends with this, or with
                                        any of these.
                                      x-kubernetes-preserve-unknown-fields: true
                                    equals:
                                      description: The value equals this. A boolean
                                        or number also equals its string form.
                                      x-kubernetes-preserve-unknown-fields: true
                                    every:
                                      description: Every value at this path must pass.
                                      type: string
                                    exists:
                                      description: The value is (true) or is not (false)
                                        there.
                                      type: boolean
                                    greaterThan:
                                      description: The number, quantity or time is
                                        above this.
                                      x-kubernetes-preserve-unknown-fields: true
                                    in:
                                      description: The value equals one of these.
                                      x-kubernetes-preserve-unknown-fields: true
                                    lessThan:
                                      description: The number, quantity or time is
                                        below this.
                                      x-kubernetes-preserve-unknown-fields: true
                                    like:
                                      description: The string fits this glob, or any
                                        of these.
                                      x-kubernetes-preserve-unknown-fields: true
                                    matches:
                                      description: This RE2 expression, or any of
                                        these, matches somewhere in the string.
                                      x-kubernetes-preserve-unknown-fields: true
                                    message:
                                      description: 'Under require: the message when
                                        this fails. It can read value and field.'
                                      type: string
                                    none:
                                      description: No value at this path may pass.
                                      type: string
                                    not:
                                      description: A condition that must not hold.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    notEquals:
                                      description: The value is missing or differs
                                        from this.
                                      x-kubernetes-preserve-unknown-fields: true
                                    notIn:
                                      description: The value is missing or equals
                                        none of these.
                                      x-kubernetes-preserve-unknown-fields: true
                                    path:
                                      description: Tests the one value at this path.
                                      type: string
                                    satisfies:
                                      description: Conditions on each value of every,
                                        some or none.
                                      items:
                                        description: It has the same fields as the
                                          condition around it.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      type: array
                                    some:
                                      description: At least one value at this path
                                        must pass.
                                      type: string
                                    startsWith:
                                      description: The string starts with this, or
                                        with any of these.
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        excludeGroups:
                          description: Globs; none of the requester's groups may fit
                            one.
                          items:
                            type: string
                          type: array
                        excludeNamespaces:
                          description: Globs; the namespace must fit none.
                          items:
                            type: string
                          type: array
                        excludeUsers:
                          description: Globs; the requester's name must fit none.
                          items:
                            type: string
                          type: array
                        followEviction:
                          description: Whether an eviction is judged as a DELETE of
                            its pod. Default false, with a warning.
                          type: boolean
                        followPodEdits:
                          description: 'Default true: a pod''s ephemeralcontainers
                            and resize are judged as an UPDATE of it.'
                          type: boolean
                        followScale:
                          description: 'Whether scale is judged as an UPDATE of its
                            workload. Default: if the rule reads the number of replicas.'
                          type: boolean
                        followStatus:
                          description: 'Default true: metadata written through status,
                            finalize or a Binding is judged as an UPDATE.'
                          type: boolean
                        groups:
                          description: Globs; one of the requester's groups must fit
                            one.
                          items:
                            type: string
                          type: array
                        kinds:
                          description: Pod, Deployment.apps, Kind.v1.group to pin
                            a version, or *.
                          items:
                            type: string
                          type: array
                        names:
                          description: Globs; the name, or else generateName, must
                            fit one.
                          items:
                            type: string
                          type: array
                        namespaceSelector:
                          description: Selects by the namespace's labels.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: 'How the label is tested. One of:
                                      In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                  values:
                                    description: For In and NotIn.
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              description: Labels that must have these values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        namespaces:
                          description: Globs; the namespace must fit one. A Namespace
                            is matched by its own name.
                          items:
                            type: string
                          type: array
                        objectSelector:
                          description: Selects by the object's labels.
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label.
                                    type: string
                                  operator:
                                    description: 'How the label is tested. One of:
                                      In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                  values:
                                    description: For In and NotIn.
                                    items:
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            matchLabels:
                              description: Labels that must have these values.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        operations:
                          description: 'Default: CREATE and UPDATE; CREATE for mutate;
                            CONNECT for exec and the like.'
                          items:
                            description: 'One of: CREATE, UPDATE, DELETE, CONNECT.'
                            type: string
                          type: array
                        podTemplates:
                          description: Also judge the pods that the built-in workloads'
                            templates would make; or AsWritten, the templates alone.
                          x-kubernetes-preserve-unknown-fields: true
                        scope:
                          description: 'Only cluster-scoped or only namespaced objects.
                            One of: *, Cluster, Namespaced.'
                          type: string
                        subresources:
                          description: Judge these (scale, exec, eviction, status)
                            instead; "" is the object itself.
                          items:
                            type: string
                          type: array
                        users:
                          description: Globs; the requester's name must fit one.
                          items:
                            type: string
                          type: array
                        where:
                          description: Conditions on the object and its namespace.
                          items:
                            properties:
                              all:
                                description: Conditions that must all hold.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              any:
                                description: Conditions of which one must hold.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              as:
                                description: Names each value of every, some or none,
                                  for satisfies and message.
                                type: string
                              atLeast:
                                description: The number, quantity or time is this
                                  or above.
                                x-kubernetes-preserve-unknown-fields: true
                              atMost:
                                description: The number, quantity or time is this
                                  or below.
                                x-kubernetes-preserve-unknown-fields: true
                              cel:
                                description: A CEL expression that must be true.
                                type: string
                              endsWith:
                                description: The string ends with this, or with any
                                  of these.
                                x-kubernetes-preserve-unknown-fields: true
                              equals:
                                description: The value equals this. A boolean or number
                                  also equals its string form.
                                x-kubernetes-preserve-unknown-fields: true
                              every:
                                description: Every value at this path must pass.
                                type: string
                              exists:
                                description: The value is (true) or is not (false)
                                  there.
                                type: boolean
                              greaterThan:
                                description: The number, quantity or time is above
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              in:
                                description: The value equals one of these.
                                x-kubernetes-preserve-unknown-fields: true
                              lessThan:
                                description: The number, quantity or time is below
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              like:
                                description: The string fits this glob, or any of
                                  these.
                                x-kubernetes-preserve-unknown-fields: true
                              matches:
                                description: This RE2 expression, or any of these,
                                  matches somewhere in the string.
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: 'Under require: the message when this
                                  fails. It can read value and field.'
                                type: string
                              none:
                                description: No value at this path may pass.
                                type: string
                              not:
                                description: A condition that must not hold.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              notEquals:
                                description: The value is missing or differs from
                                  this.
                                x-kubernetes-preserve-unknown-fields: true
                              notIn:
                                description: The value is missing or equals none of
                                  these.
                                x-kubernetes-preserve-unknown-fields: true
                              path:
                                description: Tests the one value at this path.
                                type: string
                              satisfies:
                                description: Conditions on each value of every, some
                                  or none.
                                items:
                                  description: It has the same fields as the condition
                                    around it.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              some:
                                description: At least one value at this path must
                                  pass.
                                type: string
                              startsWith:
                                description: The string starts with this, or with
                                  any of these.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        withoutNamespace:
                          description: 'For check and test: how the filters take a
                            manifest that omits its namespace. Default: AsDefault.
                            One of: AsDefault, AsClusterScoped, Skip.'
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    message:
                      description: A template. Without one, a message is generated.
                      type: string
                    mutate:
                      description: 'Changes the object: merge, then strategicMerge,
                        then defaults, then patch.'
                      properties:
                        defaults:
                          description: Fields to set only where they are missing.
                          x-kubernetes-preserve-unknown-fields: true
                        merge:
                          description: Fields to set. List items are matched by their
                            merge key.
                          x-kubernetes-preserve-unknown-fields: true
                        patch:
                          description: RFC 6902 operations.
                          x-kubernetes-preserve-unknown-fields: true
                        strategicMerge:
                          description: 'The same as Kustomize does it: matched items
                            come first, and other lists are replaced.'
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Unique within the policy.
                      type: string
                    placement:
                      description: Keeps pods off some nodes.
                      properties:
                        avoidNodes:
                          description: The nodes that matching pods may not be put
                            on. Every part given must hold.
                          properties:
                            conditions:
                              description: Condition types and statuses; any one is
                                enough.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            selector:
                              description: Selects by the node's labels.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    properties:
                                      key:
                                        description: The label.
                                        type: string
                                      operator:
                                        description: 'How the label is tested. One
                                          of: In, NotIn, Exists, DoesNotExist.'
                                        type: string
                                      values:
                                        description: For In and NotIn.
                                        items:
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: array
                                matchLabels:
                                  description: Labels that must have these values.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            where:
                              description: Conditions on node.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  as:
                                    description: Names each value of every, some or
                                      none, for satisfies and message.
                                    type: string
                                  atLeast:
                                    description: The number, quantity or time is this
                                      or above.
                                    x-kubernetes-preserve-unknown-fields: true
                                  atMost:
                                    description: The number, quantity or time is this
                                      or below.
                                    x-kubernetes-preserve-unknown-fields: true
                                  cel:
                                    description: A CEL expression that must be true.
                                    type: string
                                  endsWith:
                                    description: The string ends with this, or with
                                      any of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  equals:
                                    description: The value equals this. A boolean
                                      or number also equals its string form.
                                    x-kubernetes-preserve-unknown-fields: true
                                  every:
                                    description: Every value at this path must pass.
                                    type: string
                                  exists:
                                    description: The value is (true) or is not (false)
                                      there.
                                    type: boolean
                                  greaterThan:
                                    description: The number, quantity or time is above
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  in:
                                    description: The value equals one of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  lessThan:
                                    description: The number, quantity or time is below
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  like:
                                    description: The string fits this glob, or any
                                      of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  matches:
                                    description: This RE2 expression, or any of these,
                                      matches somewhere in the string.
                                    x-kubernetes-preserve-unknown-fields: true
                                  message:
                                    description: 'Under require: the message when
                                      this fails. It can read value and field.'
                                    type: string
                                  none:
                                    description: No value at this path may pass.
                                    type: string
                                  not:
                                    description: A condition that must not hold.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  notEquals:
                                    description: The value is missing or differs from
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  notIn:
                                    description: The value is missing or equals none
                                      of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  path:
                                    description: Tests the one value at this path.
                                    type: string
                                  satisfies:
                                    description: Conditions on each value of every,
                                      some or none.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  some:
                                    description: At least one value at this path must
                                      pass.
                                    type: string
                                  startsWith:
                                    description: The string starts with this, or with
                                      any of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        steer:
                          description: Also label those nodes, and give matching pods
                            a node affinity against the label.
                          type: boolean
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    rate:
                      description: A maximum of requests in a time, whatever becomes
                        of their objects.
                      properties:
                        max:
                          description: 'The most requests of a group in any window:
                            a whole number or a template.'
                          x-kubernetes-preserve-unknown-fields: true
                        per:
                          description: Paths that form a group's key; they may read
                            request. A request with a missing part is in no group.
                          items:
                            type: string
                          type: array
                        window:
                          description: A duration such as 30s, 1m or 24h.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    reference:
                      description: What is in use can't be deleted.
                      properties:
                        mustExist:
                          description: Also deny a write that adds a name which doesn't
                            exist.
                          type: boolean
                        names:
                          description: 'Paths that yield names. Default, for pods
                            and workloads: every field that needs such an object.'
                          items:
                            type: string
                          type: array
                        showHolder:
                          description: 'Whether an admission response names the object
                            in the way to other namespaces too. Default: false.'
                          type: boolean
                        to:
                          description: The kind whose objects can't be deleted while
                            a matching object names them.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    require:
                      description: Conditions that must all hold. Each that fails
                        is a violation.
                      items:
                        properties:
                          all:
                            description: Conditions that must all hold.
                            items:
                              description: It has the same fields as the condition
                                around it.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          any:
                            description: Conditions of which one must hold.
                            items:
                              description: It has the same fields as the condition
                                around it.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          as:
                            description: Names each value of every, some or none,
                              for satisfies and message.
                            type: string
                          atLeast:
                            description: The number, quantity or time is this or above.
                            x-kubernetes-preserve-unknown-fields: true
                          atMost:
                            description: The number, quantity or time is this or below.
                            x-kubernetes-preserve-unknown-fields: true
                          cel:
                            description: A CEL expression that must be true.
                            type: string
                          endsWith:
                            description: The string ends with this, or with any of
                              these.
                            x-kubernetes-preserve-unknown-fields: true
                          equals:
                            description: The value equals this. A boolean or number
                              also equals its string form.
                            x-kubernetes-preserve-unknown-fields: true
                          every:
                            description: Every value at this path must pass.
                            type: string
                          exists:
                            description: The value is (true) or is not (false) there.
                            type: boolean
                          greaterThan:
                            description: The number, quantity or time is above this.
                            x-kubernetes-preserve-unknown-fields: true
                          in:
                            description: The value equals one of these.
                            x-kubernetes-preserve-unknown-fields: true
                          lessThan:
                            description: The number, quantity or time is below this.
                            x-kubernetes-preserve-unknown-fields: true
                          like:
                            description: The string fits this glob, or any of these.
                            x-kubernetes-preserve-unknown-fields: true
                          matches:
                            description: This RE2 expression, or any of these, matches
                              somewhere in the string.
                            x-kubernetes-preserve-unknown-fields: true
                          message:
                            description: 'Under require: the message when this fails.
                              It can read value and field.'
                            type: string
                          none:
                            description: No value at this path may pass.
                            type: string
                          not:
                            description: A condition that must not hold.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          notEquals:
                            description: The value is missing or differs from this.
                            x-kubernetes-preserve-unknown-fields: true
                          notIn:
                            description: The value is missing or equals none of these.
                            x-kubernetes-preserve-unknown-fields: true
                          path:
                            description: Tests the one value at this path.
                            type: string
                          satisfies:
                            description: Conditions on each value of every, some or
                              none.
                            items:
                              description: It has the same fields as the condition
                                around it.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          some:
                            description: At least one value at this path must pass.
                            type: string
                          startsWith:
                            description: The string starts with this, or with any
                              of these.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    runAt:
                      description: 'Default: both. Background alone keeps a rule and
                        its data out of the webhook.'
                      items:
                        description: 'One of: Admission, Background.'
                        type: string
                      type: array
                    severity:
                      description: 'For reports. One of: info, low, medium, high,
                        critical.'
                      type: string
                    unique:
                      description: One owner for each key.
                      properties:
                        compare:
                          description: 'Hostname ignores case and a final dot, and
                            its * is one label. In HostnameSuffix it is any number.
                            One of: Exact, Hostname, HostnameSuffix.'
                          type: string
                        except:
                          description: Keys that are neither indexed nor checked.
                          x-kubernetes-preserve-unknown-fields: true
                        keys:
                          description: Paths; each value that they yield is a claim.
                          items:
                            type: string
                          type: array
                        of:
                          description: What is counted, if not what the rule's match
                            selects.
                          properties:
                            any:
                              description: Alternatives, of which one must hold beside
                                the other fields.
                              items:
                                properties:
                                  excludeNamespaces:
                                    description: Globs; the namespace must fit none.
                                    items:
                                      type: string
                                    type: array
                                  kinds:
                                    description: Pod, Deployment.apps, Kind.v1.group
                                      to pin a version, or *.
                                    items:
                                      type: string
                                    type: array
                                  names:
                                    description: Globs; the name, or else generateName,
                                      must fit one.
                                    items:
                                      type: string
                                    type: array
                                  namespaceSelector:
                                    description: Selects by the namespace's labels.
                                    properties:
                                      matchExpressions:
                                        description: Requirements that must all hold.
                                        items:
                                          properties:
                                            key:
                                              description: The label.
                                              type: string
                                            operator:
                                              description: 'How the label is tested.
                                                One of: In, NotIn, Exists, DoesNotExist.'
                                              type: string
                                            values:
                                              description: For In and NotIn.
                                              items:
                                                x-kubernetes-preserve-unknown-fields: true
                                              type: array
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      matchLabels:
                                        description: Labels that must have these values.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Globs; the namespace must fit one.
                                      A Namespace is matched by its own name.
                                    items:
                                      type: string
                                    type: array
                                  objectSelector:
                                    description: Selects by the object's labels.
                                    properties:
                                      matchExpressions:
                                        description: Requirements that must all hold.
                                        items:
                                          properties:
                                            key:
                                              description: The label.
                                              type: string
                                            operator:
                                              description: 'How the label is tested.
                                                One of: In, NotIn, Exists, DoesNotExist.'
                                              type: string
                                            values:
                                              description: For In and NotIn.
                                              items:
                                                x-kubernetes-preserve-unknown-fields: true
                                              type: array
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                      matchLabels:
                                        description: Labels that must have these values.
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  scope:
                                    description: 'Only cluster-scoped or only namespaced
                                      objects. One of: *, Cluster, Namespaced.'
                                    type: string
                                  where:
                                    description: Conditions on the object and its
                                      namespace.
                                    items:
                                      properties:
                                        all:
                                          description: Conditions that must all hold.
                                          items:
                                            description: It has the same fields as
                                              the condition around it.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: array
                                        any:
                                          description: Conditions of which one must
                                            hold.
                                          items:
                                            description: It has the same fields as
                                              the condition around it.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: array
                                        as:
                                          description: Names each value of every,
                                            some or none, for satisfies and message.
                                          type: string
                                        atLeast:
                                          description: The number, quantity or time
                                            is this or above.
                                          x-kubernetes-preserve-unknown-fields: true
                                        atMost:
                                          description: The number, quantity or time
                                            is this or below.
                                          x-kubernetes-preserve-unknown-fields: true
                                        cel:
                                          description: A CEL expression that must
                                            be true.
                                          type: string
                                        endsWith:
                                          description: The string ends with this,
                                            or with any of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                        equals:
                                          description: The value equals this. A boolean
                                            or number also equals its string form.
                                          x-kubernetes-preserve-unknown-fields: true
                                        every:
                                          description: Every value at this path must
                                            pass.
                                          type: string
                                        exists:
                                          description: The value is (true) or is not
                                            (false) there.
                                          type: boolean
                                        greaterThan:
                                          description: The number, quantity or time
                                            is above this.
                                          x-kubernetes-preserve-unknown-fields: true
                                        in:
                                          description: The value equals one of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                        lessThan:
                                          description: The number, quantity or time
                                            is below this.
                                          x-kubernetes-preserve-unknown-fields: true
                                        like:
                                          description: The string fits this glob,
                                            or any of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                        matches:
                                          description: This RE2 expression, or any
                                            of these, matches somewhere in the string.
                                          x-kubernetes-preserve-unknown-fields: true
                                        message:
                                          description: 'Under require: the message
                                            when this fails. It can read value and
                                            field.'
                                          type: string
                                        none:
                                          description: No value at this path may pass.
                                          type: string
                                        not:
                                          description: A condition that must not hold.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        notEquals:
                                          description: The value is missing or differs
                                            from this.
                                          x-kubernetes-preserve-unknown-fields: true
                                        notIn:
                                          description: The value is missing or equals
                                            none of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                        path:
                                          description: Tests the one value at this
                                            path.
                                          type: string
                                        satisfies:
                                          description: Conditions on each value of
                                            every, some or none.
                                          items:
                                            description: It has the same fields as
                                              the condition around it.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: array
                                        some:
                                          description: At least one value at this
                                            path must pass.
                                          type: string
                                        startsWith:
                                          description: The string starts with this,
                                            or with any of these.
                                          x-kubernetes-preserve-unknown-fields: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            excludeNamespaces:
                              description: Globs; the namespace must fit none.
                              items:
                                type: string
                              type: array
                            kinds:
                              description: Pod, Deployment.apps, Kind.v1.group to
                                pin a version, or *.
                              items:
                                type: string
                              type: array
                            names:
                              description: Globs; the name, or else generateName,
                                must fit one.
                              items:
                                type: string
                              type: array
                            namespaceSelector:
                              description: Selects by the namespace's labels.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    properties:
                                      key:
                                        description: The label.
                                        type: string
                                      operator:
                                        description: 'How the label is tested. One
                                          of: In, NotIn, Exists, DoesNotExist.'
                                        type: string
                                      values:
                                        description: For In and NotIn.
                                        items:
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: array
                                matchLabels:
                                  description: Labels that must have these values.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Globs; the namespace must fit one. A Namespace
                                is matched by its own name.
                              items:
                                type: string
                              type: array
                            objectSelector:
                              description: Selects by the object's labels.
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    properties:
                                      key:
                                        description: The label.
                                        type: string
                                      operator:
                                        description: 'How the label is tested. One
                                          of: In, NotIn, Exists, DoesNotExist.'
                                        type: string
                                      values:
                                        description: For In and NotIn.
                                        items:
                                          x-kubernetes-preserve-unknown-fields: true
                                        type: array
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: array
                                matchLabels:
                                  description: Labels that must have these values.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            scope:
                              description: 'Only cluster-scoped or only namespaced
                                objects. One of: *, Cluster, Namespaced.'
                              type: string
                            where:
                              description: Conditions on the object and its namespace.
                              items:
                                properties:
                                  all:
                                    description: Conditions that must all hold.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  any:
                                    description: Conditions of which one must hold.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  as:
                                    description: Names each value of every, some or
                                      none, for satisfies and message.
                                    type: string
                                  atLeast:
                                    description: The number, quantity or time is this
                                      or above.
                                    x-kubernetes-preserve-unknown-fields: true
                                  atMost:
                                    description: The number, quantity or time is this
                                      or below.
                                    x-kubernetes-preserve-unknown-fields: true
                                  cel:
                                    description: A CEL expression that must be true.
                                    type: string
                                  endsWith:
                                    description: The string ends with this, or with
                                      any of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  equals:
                                    description: The value equals this. A boolean
                                      or number also equals its string form.
                                    x-kubernetes-preserve-unknown-fields: true
                                  every:
                                    description: Every value at this path must pass.
                                    type: string
                                  exists:
                                    description: The value is (true) or is not (false)
                                      there.
                                    type: boolean
                                  greaterThan:
                                    description: The number, quantity or time is above
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  in:
                                    description: The value equals one of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  lessThan:
                                    description: The number, quantity or time is below
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  like:
                                    description: The string fits this glob, or any
                                      of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  matches:
                                    description: This RE2 expression, or any of these,
                                      matches somewhere in the string.
                                    x-kubernetes-preserve-unknown-fields: true
                                  message:
                                    description: 'Under require: the message when
                                      this fails. It can read value and field.'
                                    type: string
                                  none:
                                    description: No value at this path may pass.
                                    type: string
                                  not:
                                    description: A condition that must not hold.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  notEquals:
                                    description: The value is missing or differs from
                                      this.
                                    x-kubernetes-preserve-unknown-fields: true
                                  notIn:
                                    description: The value is missing or equals none
                                      of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                  path:
                                    description: Tests the one value at this path.
                                    type: string
                                  satisfies:
                                    description: Conditions on each value of every,
                                      some or none.
                                    items:
                                      description: It has the same fields as the condition
                                        around it.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type: array
                                  some:
                                    description: At least one value at this path must
                                      pass.
                                    type: string
                                  startsWith:
                                    description: The string starts with this, or with
                                      any of these.
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        onUpdate:
                          description: AddedKeys (the default) lets an UPDATE keep
                            a conflict that it had; AllKeys denies that too.
                          type: string
                        owner:
                          description: Objects with the same value here may share
                            a key.
                          type: string
                        per:
                          description: Paths that form a group's key. An object with
                            a missing part is in no group.
                          items:
                            type: string
                          type: array
                        showHolder:
                          description: 'Whether an admission response names the object
                            in the way to other namespaces too. Default: false.'
                          type: boolean
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    variables:
                      description: Named lookups and CEL values, evaluated only if
                        they are read.
                      items:
                        properties:
                          cel:
                            description: A CEL expression, which can read the variables
                              before it.
                            type: string
                          lookup:
                            description: Other objects in the cluster.
                            properties:
                              by:
                                description: Gives the objects in which this path
                                  yields the value of equals.
                                type: string
                              equals:
                                description: 'With by: the value to find.'
                                x-kubernetes-preserve-unknown-fields: true
                              inNamespaces:
                                description: Watch only these namespaces.
                                items:
                                  type: string
                                type: array
                              kind:
                                description: The kind to look in.
                                type: string
                              labelsAt:
                                description: 'With selector: where the labels are
                                  in the looked-up object.'
                                type: string
                              live:
                                description: Ask the API server on each request, and
                                  keep nothing.
                                type: boolean
                              name:
                                description: Gives the one object with this name,
                                  or a missing value.
                                type: string
                              namespace:
                                description: 'The namespace to look in. Default: all,
                                  or for a name, the object''s own.'
                                type: string
                              selecting:
                                description: Gives the objects whose spec.selector
                                  fits these labels, or any in a list of them.
                                x-kubernetes-preserve-unknown-fields: true
                              selector:
                                description: Gives the objects whose labels fit this
                                  selector.
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          name:
                            description: Read as variables.<name>.
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    when:
                      description: The rule is skipped unless all of these hold.
                      items:
                        properties:
                          all:
                            description: Conditions that must all hold.
                            items:
                              description: It has the same fields as the condition
                                around it.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          any:
                            description: Conditions of which one must hold.
                            items:
                              description: It has the same fields as the condition
                                around it.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          as:
                            description: Names each value of every, some or none,
                              for satisfies and message.
                            type: string
                          atLeast:
                            description: The number, quantity or time is this or above.
                            x-kubernetes-preserve-unknown-fields: true
                          atMost:
                            description: The number, quantity or time is this or below.
                            x-kubernetes-preserve-unknown-fields: true
                          cel:
                            description: A CEL expression that must be true.
                            type: string
                          endsWith:
                            description: The string ends with this, or with any of
                              these.
                            x-kubernetes-preserve-unknown-fields: true
                          equals:
                            description: The value equals this. A boolean or number
                              also equals its string form.
                            x-kubernetes-preserve-unknown-fields: true
                          every:
                            description: Every value at this path must pass.
                            type: string
                          exists:
                            description: The value is (true) or is not (false) there.
                            type: boolean
                          greaterThan:
                            description: The number, quantity or time is above this.
                            x-kubernetes-preserve-unknown-fields: true
                          in:
                            description: The value equals one of these.
                            x-kubernetes-preserve-unknown-fields: true
                          lessThan:
                            description: The number, quantity or time is below this.
                            x-kubernetes-preserve-unknown-fields: true
                          like:
                            description: The string fits this glob, or any of these.
                            x-kubernetes-preserve-unknown-fields: true
                          matches:
                            description: This RE2 expression, or any of these, matches
                              somewhere in the string.
                            x-kubernetes-preserve-unknown-fields: true
                          message:
                            description: 'Under require: the message when this fails.
                              It can read value and field.'
                            type: string
                          none:
                            description: No value at this path may pass.
                            type: string
                          not:
                            description: A condition that must not hold.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          notEquals:
                            description: The value is missing or differs from this.
                            x-kubernetes-preserve-unknown-fields: true
                          notIn:
                            description: The value is missing or equals none of these.
                            x-kubernetes-preserve-unknown-fields: true
                          path:
                            description: Tests the one value at this path.
                            type: string
                          satisfies:
                            description: Conditions on each value of every, some or
                              none.
                            items:
                              description: It has the same fields as the condition
                                around it.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          some:
                            description: At least one value at this path must pass.
                            type: string
                          startsWith:
                            description: The string starts with this, or with any
                              of these.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              runAt:
                description: 'Default: both. Background alone keeps a rule and its
                  data out of the webhook.'
                items:
                  description: 'One of: Admission, Background.'
                  type: string
                type: array
              severity:
                description: 'For reports. One of: info, low, medium, high, critical.'
                type: string
              variables:
                description: Named lookups and CEL values, evaluated only if they
                  are read.
                items:
                  properties:
                    cel:
                      description: A CEL expression, which can read the variables
                        before it.
                      type: string
                    lookup:
                      description: Other objects in the cluster.
                      properties:
                        by:
                          description: Gives the objects in which this path yields
                            the value of equals.
                          type: string
                        equals:
                          description: 'With by: the value to find.'
                          x-kubernetes-preserve-unknown-fields: true
                        inNamespaces:
                          description: Watch only these namespaces.
                          items:
                            type: string
                          type: array
                        kind:
                          description: The kind to look in.
                          type: string
                        labelsAt:
                          description: 'With selector: where the labels are in the
                            looked-up object.'
                          type: string
                        live:
                          description: Ask the API server on each request, and keep
                            nothing.
                          type: boolean
                        name:
                          description: Gives the one object with this name, or a missing
                            value.
                          type: string
                        namespace:
                          description: 'The namespace to look in. Default: all, or
                            for a name, the object''s own.'
                          type: string
                        selecting:
                          description: Gives the objects whose spec.selector fits
                            these labels, or any in a list of them.
                          x-kubernetes-preserve-unknown-fields: true
                        selector:
                          description: Gives the objects whose labels fit this selector.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Read as variables.<name>.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Written by Tallygate.
            properties:
              action:
                description: The action of the rules that set none themselves.
                type: string
              audit:
                description: What the latest background audit found.
                properties:
                  errorSample:
                    description: A few of those errors.
                    items:
                      description: An error.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  errors:
                    description: How many times a rule could not be decided for an
                      object.
                    format: int64
                    type: integer
                  incomplete:
                    description: What could not be read. There may be more violations.
                    items:
                      description: Why.
                      type: string
                    type: array
                  lastRun:
                    description: The run that first gave this result. One that finds
                      the same writes nothing.
                    type: string
                  matches:
                    description: How many objects each rule matched.
                    properties:
                      idle:
                        description: How many rules judged no object.
                        format: int64
                        type: integer
                      observedGeneration:
                        description: The generation that these counts are about.
                        format: int64
                        type: integer
                      rules:
                        description: The rules that an audit applies, idle ones first.
                          At most 100.
                        items:
                          description: A rule.
                          properties:
                            excepted:
                              description: Those of them that a GateException covers.
                              format: int64
                              type: integer
                            inNoGroup:
                              description: Those of them that lack a part of its per.
                              format: int64
                              type: integer
                            matched:
                              description: The objects that neither its match nor
                                its when left out.
                              format: int64
                              type: integer
                            name:
                              description: Its name.
                              type: string
                            warning:
                              description: Why it judged no object, if so.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  observedGeneration:
                    description: The generation that was audited.
                    format: int64
                    type: integer
                  sample:
                    description: A few of the violations.
                    items:
                      description: A violation.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  skipped:
                    description: The rules that an audit does not apply.
                    items:
                      description: The rule, and why.
                      type: string
                    type: array
                  violations:
                    description: How many violations there are in all.
                    format: int64
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              conditions:
                description: 'Accepted: it compiles. Enforced: the next request is
                  judged by this generation. Reconciled: what its rules generate and
                  label is as they want it.'
                items:
                  description: A condition.
                  properties:
                    lastTransitionTime:
                      description: When its status last changed.
                      type: string
                    message:
                      description: Why, and what to do about it.
                      type: string
                    observedGeneration:
                      description: The generation that it is about.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: What it is about.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              enforcedReplicas:
                description: How many of the live replicas enforce this generation,
                  as in 3/3.
                type: string
              kinds:
                additionalProperties:
                  type: string
                description: The group that each custom kind meant when it was first
                  named without one, and still means.
                type: object
              lastAccepted:
                description: The latest generation that compiled. It stays in force
                  after a broken edit.
                properties:
                  generation:
                    description: Its number.
                    format: int64
                    type: integer
                  spec:
                    description: Its spec. A large one is held under gzip, or marked
                      as omitted if the object has no room for it.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              lastEnforced:
                description: The latest generation that every replica enforced.
                properties:
                  generation:
                    description: Its number.
                    format: int64
                    type: integer
                  spec:
                    description: Its spec, while that differs from the last accepted
                      one.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                description: The latest generation that Tallygate has seen.
                format: int64
                type: integer
              replicas:
                description: The live webhook replicas.
                items:
                  description: A replica.
                  properties:
                    generation:
                      description: The generation that it has loaded.
                      format: int64
                      type: integer
                    name:
                      description: Its pod, or its host and process id.
                      type: string
                    synced:
                      description: Whether the indexes that the policy needs are ready
                        there.
                      type: boolean
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              rules:
                description: For each rule that generates objects or labels nodes,
                  how many of them stand how.
                items:
                  description: A rule.
                  properties:
                    awaitingDeletion:
                      description: No longer wanted, and within the grace period.
                      format: int64
                      type: integer
                    conflicts:
                      description: The name is taken, by an object that this rule
                        did not make.
                      format: int64
                      type: integer
                    failed:
                      description: Could not be worked out, or written.
                      format: int64
                      type: integer
                    held:
                      description: No longer wanted, and deleted only if a person
                        says so.
                      format: int64
                      type: integer
                    made:
                      description: Made, or labelled.
                      format: int64
                      type: integer
                    name:
                      description: Its name.
                      type: string
                    pending:
                      description: Not written yet.
                      format: int64
                      type: integer
                    problems:
                      description: A few of the failures, conflicts and holds.
                      items:
                        description: Which object, and why.
                        type: string
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              warnings:
                description: How many warnings it has. The message of the condition
                  Accepted gives them.
                format: int64
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/part-of: tallygate
  name: gaterecords.tallygate.dev
spec:
  group: tallygate.dev
  names:
    kind: GateRecord
    listKind: GateRecordList
    plural: gaterecords
    singular: gaterecord
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .spec.rule
      name: Rule
      type: string
    - jsonPath: .spec.object.kind
      name: Kind
      type: string
    - jsonPath: .spec.object.namespace
      name: In
      type: string
    - jsonPath: .spec.object.name
      name: Object
      type: string
    - jsonPath: .spec.state
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The proof that Tallygate made an object. Without one, it neither
          changes nor deletes it.
        properties:
          apiVersion:
            description: tallygate.dev/v1alpha1.
            type: string
          kind:
            description: GateRecord.
            type: string
          metadata:
            type: object
          spec:
            description: Written by Tallygate. Do not edit it.
            properties:
              content:
                description: A hash of what was then stored.
                type: string
              format:
                description: The version of this layout.
                format: int64
                type: integer
              isFromFile:
                description: Whether that policy came from a file.
                type: boolean
              lifecycle:
                description: The rule's synchronize, whenRuleRemoved and whenTriggerRemoved.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              nonce:
                description: While it is being created, a random value that the object
                  will carry.
                type: string
              object:
                description: The generated object.
                properties:
                  apiVersion:
                    description: Its API version.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Its namespace, if it has one.
                    type: string
                  uid:
                    description: The identity that the API server gave it.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              policy:
                description: The policy that it belongs to.
                type: string
              rule:
                description: The rule that it belongs to.
                type: string
              state:
                description: Creating, Made, Inherited or Retained.
                type: string
              trigger:
                description: The object that it was made for.
                properties:
                  apiVersion:
                    description: Its API version.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Its namespace, if it has one.
                    type: string
                  uid:
                    description: The identity that the API server gave it.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              wanted:
                description: A hash of what the rule last asked for.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/part-of: tallygate
  name: gateusages.tallygate.dev
spec:
  group: tallygate.dev
  names:
    kind: GateUsage
    listKind: GateUsageList
    plural: gateusages
    singular: gateusage
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.limits[0].policy
      name: Policy
      type: string
    - jsonPath: .status.limits[0].rule
      name: Rule
      type: string
    - jsonPath: .status.limits[0].group
      name: Group
      type: string
    - jsonPath: .status.limits[0].used
      name: Used
      type: string
    - jsonPath: .status.limits[0].max
      name: Max
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: How full the limits are that apply in a namespace. It trails
          the cluster by seconds.
        properties:
          apiVersion:
            description: tallygate.dev/v1alpha1.
            type: string
          kind:
            description: GateUsage.
            type: string
          metadata:
            type: object
          status:
            description: Written by Tallygate.
            properties:
              limits:
                description: The groups that the namespace's objects fall in, the
                  fullest first.
                items:
                  description: A group of a limit.
                  properties:
                    group:
                      description: The group's key.
                      type: string
                    max:
                      description: Its maximum, unless that can't be worked out.
                      type: string
                    policy:
                      description: The policy.
                      type: string
                    rule:
                      description: The rule.
                      type: string
                    used:
                      description: Its total, as a quantity.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
# The controller manager fills in `rules` from every ClusterRole with this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tallygate-reader
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        tallygate.dev/aggregate-to-reader: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tallygate-reader-defaults
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
    tallygate.dev/aggregate-to-reader: "true"
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses, ingresses, networkpolicies]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, storageclasses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [tallygate.dev]
    resources: [gatepolicies, gateexceptions]
    verbs: [get, list, watch]
  - apiGroups: [tallygate.dev]
    resources: [gatepolicies/status, gateexceptions/status]
    verbs: [patch]
  - apiGroups: [tallygate.dev]
    resources: [gateusages]
    verbs: [list, watch, create, update, delete]
  # No `create`: deleting these two is the emergency switch, and must stay in effect.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [tallygate]
    verbs: [get, list, watch, update]
  # To notice new kinds.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  # To say which permission a policy lacks.
  - apiGroups: [authorization.k8s.io]
    resources: [selfsubjectaccessreviews]
    verbs: [create]
  # For `authorizer` in CEL.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [openreports.io]
    resources: [reports, clusterreports]
    verbs: [get, list, create, update, patch, delete]
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports, clusterpolicyreports]
    verbs: [get, list, create, update, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tallygate-usage-viewer
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [tallygate.dev]
    resources: [gateusages]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tallygate}
subjects:
  - kind: ServiceAccount
    namespace: "tallygate-system"
    name: tallygate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tallygate-reader
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tallygate-reader}
subjects:
  - kind: ServiceAccount
    namespace: "tallygate-system"
    name: tallygate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "tallygate-system"
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [tallygate-certs]
    verbs: [get, list, watch, update]
  # To restore that Secret if it is deleted. RBAC can't limit `create` to a name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [tallygate.dev]
    resources: [gateledgers]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [tallygate.dev]
    resources: [gaterecords]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "tallygate-system"
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tallygate}
subjects:
  - kind: ServiceAccount
    namespace: "tallygate-system"
    name: tallygate
---
apiVersion: v1
kind: Service
metadata:
  namespace: "tallygate-system"
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/component: webhook
  ports:
    - {name: webhook, port: 443, targetPort: webhook, protocol: TCP}
---
# Includes the audit pod, and replicas that are not ready, whose metrics say why.
apiVersion: v1
kind: Service
metadata:
  namespace: "tallygate-system"
  name: tallygate-metrics
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: tallygate
  ports:
    - {name: metrics, port: 9090, targetPort: metrics, protocol: TCP}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "tallygate-system"
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: tallygate
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/name: tallygate
    spec:
      serviceAccountName: tallygate
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tallygate
              app.kubernetes.io/component: webhook
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tallygate
              app.kubernetes.io/component: webhook
      containers:
        - name: tallygate
          image: "tallygate:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --namespace=tallygate-system
            - --role=all
            - --metrics-port=9090
            - --exempt-namespaces=kube-system,kube-node-lease
            - --audit-interval=5m
            - --webhook-timeout=5s
            - --log-level=info
            - --port=8443
            - --deletion-grace-period=1m
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            - name: NODE_OPTIONS
              value: --v8-pool-size=1 --max-semi-space-size=8 --max-old-space-size=384
          ports:
            - {name: webhook, containerPort: 8443, protocol: TCP}
            - {name: metrics, containerPort: 9090, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 256Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
spec:
  priorityLevelConfiguration: {name: tallygate}
  # Ahead of the built-in schemas for service accounts, which start at 900.
  matchingPrecedence: 850
  # The ledger, in Tallygate's namespace, then queues apart from cluster-wide lists.
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {namespace: "tallygate-system", name: tallygate}
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
---
# A request that waits for the webhook keeps its seat in the API server. If the ledger write that it waits for
# needed a seat at the same level, a burst would block itself.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: tallygate
  labels:
    app.kubernetes.io/name: tallygate
    app.kubernetes.io/version: "0.1.0"
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 30
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 16, handSize: 4, queueLengthLimit: 50}
