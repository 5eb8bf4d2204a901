apiVersion: tallygate.dev/v1alpha1
kind: GatePolicy
metadata:
  name: host-paths
  annotations:
    tallygate.dev/gatekeeper-kind: K8sPSPHostFilesystem
spec:
  description: Pods mount only the listed directories of their node.
  match: { kinds: [Pod] }
  params:
    allowedHostPaths:
      - { pathPrefix: /var/log, readOnly: true }
      - { pathPrefix: /mnt/scratch }
  rules:
    - name: path
      forEach: { path: 'object.spec.volumes[?(@.hostPath)]', as: volume }
      require:
        - some: params.allowedHostPaths[*]
          as: allowed
          satisfies:
            # By whole segments, with the outer slashes trimmed: /data doesn't cover /database.
            - cel: |-
                allowed.pathPrefix.matches('^/*$') ||
                (volume.hostPath.path.find('[^/].*') + '/').startsWith(allowed.pathPrefix.find('[^/](.*[^/])?') + '/')
            - any:
                - { path: allowed.readOnly, notEquals: true }
                - none: containers[*].volumeMounts[*]
                  as: mount
                  satisfies:
                    - { path: mount.name, equals: '{{ volume.name }}' }
                    - { path: mount.readOnly, notEquals: true }
      message: 'volume {{ volume.name }} mounts {{ volume.hostPath.path }} of the node in a way that none of these allows: {{ params.allowedHostPaths }}'
