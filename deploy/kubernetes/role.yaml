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
