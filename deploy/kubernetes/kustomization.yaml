# docs/deploy.md says how to fill secrets/, and what to change here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [namespaces.yaml, rbac.yaml, console.yaml, ingress.yaml, pool.yaml, network.yaml]
configurations: [references.yaml]

images:
  - name: warmgate
    newName: registry.example.com/warmgate
    newTag: 0.1.0

configMapGenerator:
  - name: warmgate
    namespace: warmgate
    literals:
      - WARMGATE_HOST=warmgate.example.com
      - WARMGATE_ORIGIN=https://warmgate.example.com
      - WARMGATE_POD_CALLBACK_ORIGIN=http://warmgate.warmgate.svc:8000
      - WARMGATE_KUBERNETES_POOLS=agents
      - WARMGATE_KUBERNETES_NAMESPACE=warmgate-pods
      - WARMGATE_REPLICATED=true
      - WARMGATE_LOG_JSON=true

# A generated name changes with its content, so new keys or certificates roll the replicas and refill the pool.
secretGenerator:
  - name: warmgate
    namespace: warmgate
    envs: [secrets/console.env]
  - name: console-tls
    namespace: warmgate
    files: [secrets/tls/console/ca.crt, secrets/tls/console/tls.crt, secrets/tls/console/tls.key]
  - name: pod-tls
    namespace: warmgate-pods
    files: [secrets/tls/pod/ca.crt, secrets/tls/pod/tls.crt, secrets/tls/pod/tls.key]

replacements:
  - source: {kind: ConfigMap, name: warmgate, fieldPath: data.WARMGATE_HOST}
    targets:
      - select: {kind: Ingress}
        fieldPaths: [spec.rules.0.host, spec.tls.0.hosts.0]
