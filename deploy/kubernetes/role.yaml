# All that mikan may do. `mikan doctor` checks each line.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mikan
  namespace: mikan-sandboxes
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, create, delete]
  # An exec over a WebSocket starts as a GET; newer clusters ask for create as well.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [pods/resize]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, create, patch, delete]
  # To say why a pod does not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create]
  # Only for a filtered network: to find policies that would open a sandbox, and to remove those of the probe.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mikan
  namespace: mikan-sandboxes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mikan
subjects:
  - kind: ServiceAccount
    name: mikan
    namespace: mikan
