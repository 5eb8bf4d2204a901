# Every pod and every Deployment of fixtures.ts breaks six conditions here. The limit and the unique rule find
# nothing, but make the audit index both kinds and come back to them.
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata: { name: images }
spec:
  action: Audit
  match: { kinds: [Pod], podTemplates: true }
  rules:
    - name: registry
      severity: high
      require: [{ every: 'containers[*].image', startsWith: [registry.example.com/] }]
    - name: tag
      require: [{ none: 'containers[*].image', endsWith: [':latest'] }]
---
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata: { name: containers }
spec:
  action: Warn
  match: { kinds: [Pod], podTemplates: true }
  rules:
    - name: limits
      require:
        - { every: 'workloadContainers[*].resources.limits.cpu', exists: true }
        - { every: 'workloadContainers[*].resources.limits.memory', exists: true }
    - name: probes
      require: [{ every: 'object.spec.containers[*].readinessProbe', exists: true }]
---
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata: { name: ownership }
spec:
  match: { kinds: [Pod, Deployment] }
  rules:
    - name: owner
      message: say who owns it with the label "owner"
      require: [{ path: object.metadata.labels.owner, exists: true }]
---
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata: { name: tenancy }
spec:
  rules:
    - name: pods
      match: { kinds: [Pod] }
      limit: { per: [namespaceObject.metadata.labels.project], max: 12000 }
    - name: names
      match: { kinds: [Deployment] }
      unique: { keys: [object.metadata.name] }
