apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: storage-classes
  annotations:
    tallygate.dev/gatekeeper-kind: K8sStorageClass
spec:
  description: Claims name a StorageClass that exists and is allowed.
  params:
    allowedStorageClasses: [standard, fast-*]
  rules:
    - name: claim
      match: { kinds: [PersistentVolumeClaim] }
      variables:
        - name: class
          lookup: { kind: StorageClass, name: '{{ object.spec.storageClassName }}' }
      require:
        - { path: variables.class.metadata.name, like: '{{ params.allowedStorageClasses }}' }
      message: 'storageClassName is {{ object.spec.storageClassName }}, but must name a StorageClass that exists and fits: {{ params.allowedStorageClasses }}'
    - name: claim-templates
      match: { kinds: [StatefulSet] }
      forEach: { path: 'object.spec.volumeClaimTemplates[*]', as: claim }
      variables:
        - name: class
          lookup: { kind: StorageClass, name: '{{ claim.spec.storageClassName }}' }
      require:
        - { path: variables.class.metadata.name, like: '{{ params.allowedStorageClasses }}' }
      message: 'storageClassName is {{ claim.spec.storageClassName }}, but must name a StorageClass that exists and fits: {{ params.allowedStorageClasses }}'
