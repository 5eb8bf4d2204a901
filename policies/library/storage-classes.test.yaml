apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata: { name: storage-classes }
policies: [storage-classes.yaml]
inventory:
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: { name: standard }
    provisioner: csi.example.com
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: { name: legacy }
    provisioner: csi.example.com
cases:
  - name: admits an allowed class
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: app }
      spec: { storageClassName: standard }
    expect: { allowed: true }
  - name: denies one that is not allowed
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: app }
      spec: { storageClassName: legacy }
    expect: { allowed: false, rules: [claim], message: legacy }
  - name: denies one that does not exist
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: { name: app }
      spec:
        volumeClaimTemplates:
          - { spec: { storageClassName: standard } }
          - { spec: { storageClassName: fast-ssd } }
    expect: { allowed: false, rules: [claim-templates], message: fast-ssd }
