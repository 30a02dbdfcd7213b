# They expect Prometheus to scrape Foldry under the job name "foldry".
groups:
  - name: foldry
    rules:
      - alert: FoldryDown
        expr: absent(up{job="foldry"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Foldry replica answers.
          description: Builds compile locally, or fail if they were given --no-fallback.

      - alert: FoldryReplicaDown
        expr: up{job="foldry"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: Clients use the other replicas.

      - alert: FoldryWrongHit
        expr: foldry_verify_mismatches_total > 0
        labels: {severity: critical}
        annotations:
          summary: "A cached result on {{ $labels.instance }} differed from a fresh compile."
          description: Find out who else can write to the caches, then move to a new namespace.

      - alert: FoldryJobsFailing
        expr: >-
          sum by (instance) (rate(foldry_jobs_total{outcome=~"error|timeout"}[5m]))
          / sum by (instance) (rate(foldry_jobs_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of jobs on {{ $labels.instance }} crash or time out."
          description: Jobs with wrong input are not counted. The server's log has the causes.

      - alert: FoldryWorkersCrashing
        expr: increase(foldry_worker_restarts_total{reason=~"crash|memory"}[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "Workers on {{ $labels.instance }} keep dying ({{ $labels.reason }})."
          description: For the reason "memory", raise the memory limit or run fewer workers.

      - alert: FoldryOverloaded
        expr: >-
          rate(foldry_jobs_total{outcome="overloaded"}[5m]) > 0
          or rate(foldry_refused_calls_total{reason="overloaded"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is turning work away."
          description: Add workers or replicas.

      - alert: FoldryCacheTierFailing
        expr: foldry_cache_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.tier }} cache of {{ $labels.instance }} is failing."
          description: Results stay right, and more of them are compiled. The log has the cause.

      - alert: FoldryCacheDroppingWrites
        expr: >-
          rate(foldry_cache_dropped_writes_total{tier!="memory"}[10m])
          > rate(foldry_cache_writes_total[10m]) / 4
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.tier }} cache of {{ $labels.instance }} drops over a fifth of its writes."
          description: It is full, read-only or too slow, or its limit on one value is too low.

      - alert: FoldryCacheDamaged
        expr: increase(foldry_cache_damaged_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found damage in its {{ $labels.tier }} cache."
          description: Nothing damaged was served. If it recurs, check that store.

      - alert: FoldryDescriptorsLow
        expr: foldry_open_files / foldry_max_files > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses over 80% of its file descriptors."
          description: Each connection takes one. Raise the hard limit, or add replicas.

      - alert: FoldryConnectionsWaiting
        expr: increase(foldry_accept_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} ran out of file descriptors, and new clients had to wait."
          description: It accepts again by itself. Raise the hard limit, or add replicas.

      - alert: FoldryMemoryHigh
        expr: foldry_resident_bytes / foldry_memory_budget_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}, its workers and their tools hold over 90% of their budget."
          description: Raise the memory limit, or run fewer workers.

      - alert: FoldryMemoryHeldForClients
        expr: (foldry_unsent_bytes + foldry_queue_bytes) / foldry_memory_budget_bytes > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Requests and unsent results keep a tenth of the memory of {{ $labels.instance }}."
          description: Unsent results mean clients that read slowly, and requests too few workers.

      - alert: FoldryReloadFailing
        expr: foldry_reload_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use its token file or its certificate."
          description: It keeps the old ones, so a revoked token still works. Its log says why.

      - alert: FoldryMixedBuilds
        expr: count(count by (build_id) (foldry_build_info)) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Replicas run different builds, which share no results.
          description: Finish the rollout.
