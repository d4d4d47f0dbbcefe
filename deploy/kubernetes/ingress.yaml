# The host comes from WARMGATE_HOST. The Secret `warmgate-ingress` is yours to make, or cert-manager's.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: warmgate, namespace: warmgate}
spec:
  tls:
    - {hosts: [host], secretName: warmgate-ingress}
  rules:
    - host: host
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: warmgate, port: {name: http}}
