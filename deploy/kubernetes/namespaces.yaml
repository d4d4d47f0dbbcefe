apiVersion: v1
kind: Namespace
metadata:
  name: warmgate
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: warmgate-pods
  labels:
    pod-security.kubernetes.io/enforce: restricted
