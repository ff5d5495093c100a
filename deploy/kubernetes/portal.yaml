# The portals. Set the image, the ConfigMap and the Ingress, and make the Secret: see docs/operations.md.
apiVersion: v1
kind: Namespace
metadata:
  name: berth
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ConfigMap
metadata: {name: berth, namespace: berth}
data:
  BERTH_URL: https://berth.example.org
  BERTH_OIDC_ISSUER: https://login.example.org
  BERTH_OIDC_CLIENT_ID: berth
  BERTH_ADMIN_GROUPS: berth-admins
  # The network of the ingress controller's pods.
  BERTH_TRUSTED_PROXIES: 10.244.0.0/16
  BERTH_LISTEN: 0.0.0.0:8080
  BERTH_METRICS_LISTEN: 0.0.0.0:9464
  BERTH_LOG_FORMAT: json
  # Until the pod has left the Service's endpoints.
  BERTH_STOP_DELAY: 5s
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth, namespace: berth}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add variables such as BERTH_PORT for the Service.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: berth}
      containers:
        - name: portal
          image: registry.example.org/berth:v0.1.0
          envFrom:
            - configMapRef: {name: berth}
            # BERTH_DATABASE_URL and BERTH_OIDC_CLIENT_SECRET.
            - secretRef: {name: berth}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          # A portal answers once it has migrated, which may take long on a large site.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 360
          # Not /readyz: a restart does not bring a database back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # For large spreadsheets.
        - name: tmp
          emptyDir: {sizeLimit: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth, namespace: berth}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
---
apiVersion: v1
kind: Service
metadata: {name: berth, namespace: berth}
spec:
  selector: {app.kubernetes.io/name: berth}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# The metrics' port asks for no token, so only the namespace of Prometheus reaches it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: berth, namespace: berth}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: berth}
  ingress:
    - ports: [{port: http}]
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: berth, namespace: berth}
spec:
  tls:
    - {hosts: [berth.example.org], secretName: berth-tls}
  rules:
    - host: berth.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: berth, port: {name: http}}
