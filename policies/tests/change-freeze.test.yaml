# yaml-language-server: $schema=../../manifests/schema/gatetest.json
apiVersion: tallygate.dev/v1alpha1
kind: GateTest
metadata:
  name: change-freeze
policies: [../change-freeze.yaml]
inventory:
  - apiVersion: v1
    kind: Namespace
    metadata: { name: shop, annotations: { example.com/frozen-until: '2027-01-04T08:00:00Z' } }
now: 2027-01-04T07:59:59Z
cases:
  - name: denies an edit during the freeze
    object: &web { apiVersion: apps/v1, kind: Deployment, metadata: { namespace: shop, name: web } }
    oldObject: *web
    expect: { allowed: false, message: 'frozen until 2027-01-04T08:00:00Z' }
  - name: admits it afterwards
    now: 2027-01-04T08:00:00Z
    object: *web
    expect: { allowed: true }
  - name: lets a controller work
    object: *web
    oldObject: *web
    userInfo: { username: 'system:serviceaccount:kube-system:deployment-controller' }
    expect: { allowed: true }
  - name: leaves other namespaces alone
    object: { <<: *web, metadata: { namespace: cart, name: web } }
    expect: { allowed: true }
