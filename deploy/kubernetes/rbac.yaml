# Only workers talk to Kubernetes. The web replicas and the beat have an account with no rights.
apiVersion: v1
kind: ServiceAccount
metadata: {name: warmgate, namespace: warmgate}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: warmgate-worker, namespace: warmgate}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: warmgate-worker, namespace: warmgate-pods}
rules:
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxclaims]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [extensions.agents.x-k8s.io]
    resources: [sandboxwarmpools]
    verbs: [get]
  - apiGroups: [agents.x-k8s.io]
    resources: [sandboxes]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: warmgate-worker, namespace: warmgate-pods}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: warmgate-worker}
subjects:
  - {kind: ServiceAccount, name: warmgate-worker, namespace: warmgate}
