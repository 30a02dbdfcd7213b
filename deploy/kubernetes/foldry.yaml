# Headless: the name resolves to every ready replica, and the client spreads its jobs over them.
apiVersion: v1
kind: Service
metadata:
  name: foldry
  labels: {app.kubernetes.io/name: foldry}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: foldry}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: foldry
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: foldry}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: foldry}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add FOLDRY_* variables of its own, which could be taken for flags.
      enableServiceLinks: false
      # Above the server's 25 s of draining.
      terminationGracePeriodSeconds: 40
      # The pod's pause process then reaps a tool whose worker was killed.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: foldry}
      containers:
        - name: foldry
          image: foldry:0.1.0
          env:
            - {name: FOLDRY_CACHE_SIZE, value: 8GiB}
            - {name: FOLDRY_TOKEN_FILE, value: /run/secrets/foldry/tokens}
            - {name: FOLDRY_REDIS, value: "redis://foldry-valkey:6379"}
            - {name: FOLDRY_REDIS_PASSWORD_FILE, value: /run/secrets/foldry/redis-password}
            - {name: FOLDRY_VERIFY_HITS, value: "0.001"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 50051}
            periodSeconds: 15
            timeoutSeconds: 5
            failureThreshold: 4
          # The server runs a worker for each CPU of the limit, and sizes itself to the memory limit.
          # Give it 2 GiB, and 1.5 GiB for each worker and the compiler that the worker runs.
          resources:
            requests: {cpu: "2", memory: 5Gi, ephemeral-storage: 9Gi}
            limits: {cpu: "2", memory: 5Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/foldry}
            # The whole volume: with a subPath, a changed token would never arrive.
            - {name: secrets, mountPath: /run/secrets/foldry, readOnly: true}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 9Gi}
        - name: secrets
          secret: {secretName: foldry, defaultMode: 0440}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: foldry
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: foldry}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    # Builds come in bursts, and a replica that leaves takes its warm caches with it.
    scaleDown: {stabilizationWindowSeconds: 900}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: foldry
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: foldry}
