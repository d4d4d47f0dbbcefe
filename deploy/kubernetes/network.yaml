# Pods hear only from workers, and reach only DNS, the console's callbacks and public HTTPS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: pods, namespace: warmgate-pods}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: warmgate}}
          podSelector: {matchLabels: {app.kubernetes.io/component: worker}}
      ports: [{port: 8088}]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: warmgate}}
          podSelector: {matchLabels: {app.kubernetes.io/component: web}}
      ports: [{port: 8000}]
    - to:  # model providers and GitHub
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
      ports: [{port: 443}]
---
# Nothing connects to the console...
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: console, namespace: warmgate}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: warmgate}}
  policyTypes: [Ingress]
---
# ...but pods, and the namespaces labelled warmgate/may-connect=true: the ingress controller's, and Prometheus's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, namespace: warmgate}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: warmgate, app.kubernetes.io/component: web}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: warmgate-pods}}
        - namespaceSelector: {matchLabels: {warmgate/may-connect: "true"}}
      ports: [{port: 8000}]
