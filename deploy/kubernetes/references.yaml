# Tells Kustomize that a SandboxTemplate names Secrets.
nameReference:
  - kind: Secret
    fieldSpecs:
      - kind: SandboxTemplate
        path: spec/podTemplate/spec/volumes/secret/secretName
