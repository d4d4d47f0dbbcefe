# Lets bubblewrap run in pods, so that agents can run commands. It needs to make namespaces and mount /proc, which
# the default profiles forbid. In exchange the pod gets a user namespace of its own (Kubernetes 1.33, Linux 6.3).
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Namespace, name: warmgate-pods}
    patch: |
      - {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: privileged}
  - target: {kind: SandboxTemplate}
    patch: |
      - {op: add, path: /spec/podTemplate/spec/hostUsers, value: false}
      - {op: add, path: /spec/podTemplate/spec/containers/0/securityContext/procMount, value: Unmasked}
      - {op: add, path: /spec/podTemplate/spec/containers/0/securityContext/seccompProfile, value: {type: Unconfined}}
      - {op: add, path: /spec/podTemplate/spec/containers/0/securityContext/appArmorProfile, value: {type: Unconfined}}
