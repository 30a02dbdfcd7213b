# Foldry with a shared cache and monitoring, on one machine. Run ./make-secrets.sh first.
services:
  foldry:
    build: ../..
    image: foldry:0.1.0
    restart: unless-stopped
    environment:
      FOLDRY_TOKEN_FILE: /etc/foldry/tokens
      FOLDRY_REDIS: redis://valkey:6379
      FOLDRY_REDIS_PASSWORD_FILE: /run/secrets/redis-password
      FOLDRY_VERIFY_HITS: "0.001"
    # A worker for each CPU. Give it 2 GiB, and 1.5 GiB for each worker and its compiler.
    cpus: ${CPUS:-2}
    mem_limit: ${MEMORY:-5g}
    secrets: [redis-password]
    volumes:
      - foldry-cache:/var/cache/foldry
      # A folder, since a file that is mounted alone stays as it was when an editor replaces it.
      - ./secrets/foldry:/etc/foldry:ro
    ports: ["${PUBLISH_ON:-127.0.0.1}:50051:50051"]
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 40s
    depends_on: [valkey]

  valkey:
    image: valkey/valkey:8.1-alpine
    restart: unless-stopped
    user: valkey
    command:
      - sh
      - -c
      - >-
        password=$$(cat /run/secrets/redis-password) && test -n "$$password" &&
        exec valkey-server --requirepass "$$password" --save ""
        --maxmemory 1gb --maxmemory-policy allkeys-lru
    secrets: [redis-password]
    read_only: true
    cap_drop: [ALL]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/monitoring/alerts.yml:ro
      - prometheus-data:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/foldry.json
    secrets: [grafana-password]
    volumes:
      - ./grafana-datasources.yml:/etc/grafana/provisioning/datasources/foldry.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/foldry.yml:ro
      - ../monitoring/dashboard.json:/etc/grafana/dashboards/foldry.json:ro
      - grafana-data:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

secrets:
  redis-password: {file: ./secrets/redis-password}
  grafana-password: {file: ./secrets/grafana-password}

volumes:
  foldry-cache: {}
  prometheus-data: {}
  grafana-data: {}
