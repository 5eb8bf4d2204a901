# yaml-language-server: $schema=../manifests/schema/gatepolicy.json
apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: project-budgets
spec:
  description: CPU and memory requests over all of a project's namespaces, by the project's tier.
  params:
    cpu: { gold: 400, silver: 200 }
    memory: { gold: 1600Gi, silver: 800Gi }
  # With UPDATE, a resize is judged too.
  match: { kinds: [Pod] }
  rules:
    - name: cpu
      limit:
        sum: podResources.requests.cpu
        per: &project
          - namespaceObject.metadata.labels['field.cattle.io/projectId']
        max: "{{ params.cpu[namespaceObject.metadata.labels['example.com/tier']] ?? 100 }}"
        terminating: UntilGracePeriodEnds
        warnAt: 80%
    - name: memory
      limit:
        sum: podResources.requests.memory
        per: *project
        max: "{{ params.memory[namespaceObject.metadata.labels['example.com/tier']] ?? '400Gi' }}"
        terminating: UntilGracePeriodEnds
        warnAt: 80%
