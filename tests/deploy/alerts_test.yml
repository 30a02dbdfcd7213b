# For `promtool test rules`: an hour of faults on replica "bad" fires every alert but FoldryDown, and
# the healthy replica "good" fires none.
rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="foldry",instance="good"}', values: 1x70 0x10}
      - {series: 'foldry_jobs_total{instance="good",outcome="ok"}', values: 0+100x70}
      - {series: 'foldry_jobs_total{instance="good",outcome="invalid"}', values: 0+100x70}
      - {series: 'foldry_jobs_total{instance="good",outcome="error"}', values: 0x70}
      - {series: 'foldry_jobs_total{instance="good",outcome="overloaded"}', values: 0x70}
      - {series: 'foldry_worker_restarts_total{instance="good",reason="cancelled"}', values: 0+9x70}
      - {series: 'foldry_verify_mismatches_total{instance="good"}', values: 0x70}
      - {series: 'foldry_reload_failing{instance="good"}', values: 0x70}
      - {series: 'foldry_reload_failing{instance="bad"}', values: 1x70}
      - {series: 'foldry_cache_healthy{instance="good",tier="disk"}', values: 1x70}
      - {series: 'foldry_cache_damaged_total{instance="good",tier="disk"}', values: 0x70}
      - {series: 'foldry_build_info{instance="good",build_id="a"}', values: 1x70}
      - {series: 'foldry_cache_writes_total{instance="good",tier="shared"}', values: 0+100x70}
      - {series: 'foldry_cache_dropped_writes_total{instance="good",tier="shared"}', values: 0+10x70}
      - {series: 'foldry_cache_writes_total{instance="good",tier="memory"}', values: 0x70}
      - {series: 'foldry_cache_dropped_writes_total{instance="good",tier="memory"}', values: 0+100x70}
      - {series: 'foldry_open_files{instance="good"}', values: 700x70}
      - {series: 'foldry_max_files{instance="good"}', values: 1000x70}
      - {series: 'foldry_accept_failures_total{instance="good"}', values: 3x70}
      - {series: 'foldry_memory_budget_bytes{instance="good"}', values: 1000x70}
      - {series: 'foldry_resident_bytes{instance="good"}', values: 800x70}
      - {series: 'foldry_unsent_bytes{instance="good"}', values: 10x60 200x10}
      - {series: 'foldry_queue_bytes{instance="good"}', values: 40x70}
      - {series: 'up{job="foldry",instance="bad"}', values: 0x80}
      - {series: 'foldry_jobs_total{instance="bad",outcome="ok"}', values: 0+100x70}
      - {series: 'foldry_jobs_total{instance="bad",outcome="error"}', values: 0+5x70}
      - {series: 'foldry_jobs_total{instance="bad",outcome="overloaded"}', values: 0+5x70}
      - {series: 'foldry_worker_restarts_total{instance="bad",reason="crash"}', values: 0+1x70}
      - {series: 'foldry_verify_mismatches_total{instance="bad"}', values: 1x70}
      - {series: 'foldry_cache_healthy{instance="bad",tier="shared"}', values: 0x70}
      - {series: 'foldry_cache_damaged_total{instance="bad",tier="disk"}', values: 0x30 1x40}
      - {series: 'foldry_build_info{instance="bad",build_id="b"}', values: 1x70}
      - {series: 'foldry_cache_writes_total{instance="bad",tier="shared"}', values: 0x70}
      - {series: 'foldry_cache_dropped_writes_total{instance="bad",tier="shared"}', values: 0+10x70}
      - {series: 'foldry_open_files{instance="bad"}', values: 900x70}
      - {series: 'foldry_max_files{instance="bad"}', values: 1000x70}
      - {series: 'foldry_accept_failures_total{instance="bad"}', values: 0x60 1x10}
      - {series: 'foldry_memory_budget_bytes{instance="bad"}', values: 1000x70}
      - {series: 'foldry_resident_bytes{instance="bad"}', values: 950x70}
      - {series: 'foldry_unsent_bytes{instance="bad"}', values: 70x70}
      - {series: 'foldry_queue_bytes{instance="bad"}', values: 40x70}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="FoldryReplicaDown",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryWrongHit",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryJobsFailing",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryWorkersCrashing",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryOverloaded",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryCacheTierFailing",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryCacheDamaged",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryCacheDroppingWrites",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryDescriptorsLow",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryConnectionsWaiting",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryMemoryHigh",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryMemoryHeldForClients",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryReloadFailing",instance="bad"}', value: 1}
          - {labels: '{alertname="FoldryMixedBuilds"}', value: 1}
      - expr: count(ALERTS{alertname="FoldryDown",alertstate="firing"})
        eval_time: 78m
        exp_samples: [{labels: "{}", value: 1}]
