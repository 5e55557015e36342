# The sandboxes have a namespace of their own. Whoever may create pods in a namespace can read all its volumes and
# secrets, so keep nothing else there.
apiVersion: v1
kind: Namespace
metadata:
  name: mikan
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: mikan-sandboxes
  labels:
    # With a numeric sandbox.image.user other than root, and storage that honours fsGroup, this can be "restricted".
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mikan
  namespace: mikan
