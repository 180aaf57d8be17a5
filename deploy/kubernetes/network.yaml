apiVersion: v1
kind: Service
metadata:
  name: pdhp-worker
spec:
  selector: {app.kubernetes.io/name: pdhp, app.kubernetes.io/component: worker}
  ports:
    - {name: web, port: 6066, targetPort: web}
---
# The web server asks for no login, so only this namespace and Prometheus's may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pdhp
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: pdhp}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - port: web
