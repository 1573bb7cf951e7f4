# Three replicas on a Redis of yours. Set the image, and make the Secret: see docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: toolsift
data:
  config.toml: |
    store = "${REDIS_URL}"

    [http]
    allowed_hosts = ["toolsift", "mcp.example.com"]
    drain_delay = "5s"
    drain_timeout = "20s"

    [search]
    model = "/usr/share/toolsift/model"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolsift
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: toolsift }
  template:
    metadata:
      labels: { app: toolsift }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      # drain_delay and drain_timeout, and time for the servers to stop.
      terminationGracePeriodSeconds: 35
      # Servers would inherit both.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: toolsift
          image: registry.example.com/toolsift:0.1.0
          envFrom:
            - secretRef: { name: toolsift }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # This port stays open while calls drain.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/toolsift, readOnly: true }
            - { name: home, mountPath: /var/lib/toolsift }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: toolsift } }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: toolsift
spec:
  selector: { app: toolsift }
  # For clients inside the cluster. An ingress needs an affinity of its own.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolsift
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: toolsift }
