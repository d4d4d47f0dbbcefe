# One pool. For another image, copy both objects under a new name and add it to WARMGATE_KUBERNETES_POOLS.
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata: {name: agents, namespace: warmgate-pods}
spec:
  networkPolicyManagement: Unmanaged  # the managed one shuts out workers, callbacks and DNS; see network.yaml
  podTemplate:
    metadata:
      labels: {app.kubernetes.io/name: warmgate, app.kubernetes.io/component: pod}
    spec:
      restartPolicy: Never  # a container that restarts has lost its run
      terminationGracePeriodSeconds: 5
      automountServiceAccountToken: false
      enableServiceLinks: false
      dnsPolicy: ClusterFirst
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: host
          image: warmgate
          args: [warmgate-agent, host, --command-memory-mib=1536]  # so that a command fails before the pod is killed
          ports:
            - {name: a2a, containerPort: 8088}
          readinessProbe: {tcpSocket: {port: a2a}, periodSeconds: 1}  # mTLS covers /healthz too
          terminationMessagePolicy: FallbackToLogsOnError  # a failed run keeps this, scrubbed
          resources:
            requests: {cpu: 100m, memory: 384Mi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tls, mountPath: /mnt/a2a-tls, readOnly: true}
            - {name: workspace, mountPath: /local-workspace}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tls, secret: {secretName: pod-tls, defaultMode: 0440}}
        - {name: workspace, emptyDir: {sizeLimit: 10Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata: {name: agents, namespace: warmgate-pods}
spec:
  replicas: 2
  sandboxTemplateRef: {name: agents}
  updateStrategy: {type: Recreate}  # otherwise warm pods with an old image or certificate are still handed out
