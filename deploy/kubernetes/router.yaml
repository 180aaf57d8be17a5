apiVersion: apps/v1
kind: Deployment
metadata:
  name: pdhp-router
spec:
  # A second router would fence the first.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: pdhp, app.kubernetes.io/component: router}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pdhp, app.kubernetes.io/component: router}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "6066"}
    spec:
      # A service named pdhp-web would otherwise set PDHP_WEB_PORT.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: router
          image: pdhp
          args: [route, your-topic, --stream-by, subreddit]
          envFrom:
            - configMapRef: {name: pdhp}
          ports:
            - {name: web, containerPort: 6066}
          startupProbe:
            httpGet: {path: /healthz, port: web}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: web}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: web}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kafka, mountPath: /etc/pdhp, readOnly: true}
      volumes:
        - name: kafka
          secret: {secretName: pdhp-kafka, optional: true}
