apiVersion: v1
kind: ConfigMap
metadata:
  name: mikan
  namespace: mikan
data:
  # A change here reaches the running server once the kubelet has synced it.
  settings.json: |
    {
      "sandbox": {
        "cpus": 0.5,
        "memory": "512m",
        "boost": {"cpus": 2, "memory": "2g"},
        "kubernetes": {"namespace": "mikan-sandboxes"}
      }
    }
---
# The state directory: the vaults, and the instance label by which mikan knows its pods and claims. Back it up.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mikan-state
  namespace: mikan
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mikan
  namespace: mikan
spec:
  # One server owns the state. Sandboxes and their jobs run on while it restarts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: mikan
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mikan
    spec:
      serviceAccountName: mikan
      # The service would otherwise set variables that begin with MIKAN_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open the vaults' files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: state
          image: mikan
          command: [sh, -c, "mkdir -p -m 700 /data/state && ln -sf /etc/mikan/settings.json /data/state/settings.json"]
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: mikan
          image: mikan
          args: [serve, "--sandbox=kubernetes:debian:stable-slim", "--listen=0.0.0.0:8181", /data/workspace]
          env:
            - {name: MIKAN_STATE_DIR, value: /data/state}
            # Without this secret, a token is generated into /data/state/api-token.
            - name: MIKAN_API_TOKEN
              valueFrom:
                secretKeyRef: {name: mikan, key: api-token, optional: true}
          ports:
            - {name: http, containerPort: 8181}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext: *confined
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /etc/mikan, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: mikan-state}
        - name: settings
          configMap: {name: mikan}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: mikan
  namespace: mikan
spec:
  selector:
    app.kubernetes.io/name: mikan
  ports:
    - {name: http, port: 8181, targetPort: http}
