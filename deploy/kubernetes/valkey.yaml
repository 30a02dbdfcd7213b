# The shared cache. It keeps nothing on disk: losing it costs only compiles.
apiVersion: v1
kind: Service
metadata:
  name: foldry-valkey
spec:
  selector: {app.kubernetes.io/name: foldry-valkey}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: foldry-valkey
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: foldry-valkey}
  template:
    metadata:
      labels: {app.kubernetes.io/name: foldry-valkey}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:8.1-alpine
          command:
            - sh
            - -c
            - >-
              password=`cat /run/secrets/foldry/redis-password` && test -n "$password" &&
              exec valkey-server --requirepass "$password" --save ""
              --maxmemory 3gb --maxmemory-policy allkeys-lru
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 250m, memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets/foldry, readOnly: true}
      volumes:
        - name: secrets
          secret:
            secretName: foldry
            defaultMode: 0440
            items: [{key: redis-password, path: redis-password}]
---
# Whoever can write to the shared cache can choose what every build gets.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: foldry-valkey
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: foldry-valkey}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: foldry}
      ports: [{port: 6379}]
