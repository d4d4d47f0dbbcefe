# Each replica applies pending migrations as it starts, one replica at a time. The startup probe allows 30 minutes.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: warmgate}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: &web {app.kubernetes.io/name: warmgate, app.kubernetes.io/component: web}
  template:
    metadata:
      labels: *web
    spec:
      serviceAccountName: warmgate
      enableServiceLinks: false  # the Service would set WARMGATE_PORT and the like
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: web
          image: warmgate
          args: [warmgate, web, --bind=0.0.0.0, --port=8000]
          envFrom:
            - configMapRef: {name: warmgate}
            - secretRef: {name: warmgate}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 900}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 10}
          lifecycle:
            preStop: {sleep: {seconds: 5}}  # until the Service has stopped sending it requests
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: apps/v1
kind: StatefulSet  # each worker keeps the audit checkpoints that it signs, outside the database
metadata: {name: worker, namespace: warmgate}
spec:
  replicas: 2
  podManagementPolicy: Parallel
  serviceName: worker
  selector:
    matchLabels: &worker {app.kubernetes.io/name: warmgate, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *worker
    spec:
      serviceAccountName: warmgate-worker
      enableServiceLinks: false  # the Service would set WARMGATE_PORT and the like
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: warmgate
          args: [warmgate, worker, --bind=0.0.0.0, --port=8000]
          envFrom:
            - configMapRef: {name: warmgate}
            - secretRef: {name: warmgate}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 900}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 10}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /mnt/a2a-tls, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: console-tls, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: beat, namespace: warmgate}
spec:
  replicas: 1
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: &beat {app.kubernetes.io/name: warmgate, app.kubernetes.io/component: beat}
  template:
    metadata:
      labels: *beat
    spec:
      serviceAccountName: warmgate
      enableServiceLinks: false  # the Service would set WARMGATE_PORT and the like
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: beat
          image: warmgate
          args: [warmgate, beat, --bind=0.0.0.0, --port=8000]
          envFrom:
            - configMapRef: {name: warmgate}
            - secretRef: {name: warmgate}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 900}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 10}
          resources:
            requests: {cpu: 25m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: warmgate, namespace: warmgate}
spec:
  selector: {app.kubernetes.io/name: warmgate, app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: warmgate}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: warmgate, app.kubernetes.io/component: web}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: worker, namespace: warmgate}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: warmgate, app.kubernetes.io/component: worker}
