# A small cluster for "npm start" and "tallygate check --inventory". The namespace batch is at its maximum of pending pods.
apiVersion: v1
kind: List
items:
  - {
      apiVersion: v1,
      kind: Namespace,
      metadata: { name: batch, labels: { field.cattle.io/projectId: p-data } },
    }
  - {
      apiVersion: v1,
      kind: Namespace,
      metadata: { name: shop, labels: { field.cattle.io/projectId: p-web } },
    }

  - apiVersion: v1
    kind: Node
    metadata: { name: node-a }
    status: { conditions: [{ type: ConditionA, status: 'False' }] }
  - apiVersion: v1
    kind: Node
    metadata: { name: node-b }
    status: { conditions: [{ type: ConditionA, status: 'True' }] }

  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: { namespace: shop, name: web }
    spec: { rules: [{ host: shop.example.com }] }

  - &worker
    apiVersion: v1
    kind: Pod
    metadata: { namespace: batch, name: worker-1 }
    spec: { containers: [{ name: worker, image: busybox }] }
    status: { phase: Pending }
  - { <<: *worker, metadata: { namespace: batch, name: worker-2 } }
  - { <<: *worker, metadata: { namespace: batch, name: worker-3 } }
  - { <<: *worker, metadata: { namespace: batch, name: worker-4 } }
  - { <<: *worker, metadata: { namespace: batch, name: worker-5 } }
  - { <<: *worker, metadata: { namespace: batch, name: worker-6 } }
  - { <<: *worker, metadata: { namespace: batch, name: worker-7 } }
  - { <<: *worker, metadata: { namespace: batch, name: worker-8 } }
  - { <<: *worker, metadata: { namespace: batch, name: worker-9 } }
  - { <<: *worker, metadata: { namespace: batch, name: worker-10 } }
