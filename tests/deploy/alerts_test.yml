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
      - {series: 'foldry_cache_healthy{instance="good",tier="disk"}', values: 1x70}
      - {series: 'foldry_cache_damaged_total{instance="good",tier="disk"}', values: 0x70}
      - {series: 'foldry_build_info{instance="good",build_id="a"}', values: 1x70}
      - {series: 'up{job="foldry",instance="bad"}', values: 0x80}
      - {series: 'foldry_jobs_total{instance="bad",outcome="ok"}', values: 0+100x70}
      - {series: 'foldry_jobs_total{instance="bad",outcome="error"}', values: 0+5x70}
      - {series: 'foldry_jobs_total{instance="bad",outcome="overloaded"}', values: 0+5x70}
      - {series: 'foldry_worker_restarts_total{instance="bad",reason="crash"}', values: 0+1x70}
      - {series: 'foldry_verify_mismatches_total{instance="bad"}', values: 1x70}
      - {series: 'foldry_cache_healthy{instance="bad",tier="shared"}', values: 0x70}
      - {series: 'foldry_cache_damaged_total{instance="bad",tier="disk"}', values: 0x30 1x40}
      - {series: 'foldry_build_info{instance="bad",build_id="b"}', values: 1x70}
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
          - {labels: '{alertname="FoldryMixedBuilds"}', value: 1}
      - expr: count(ALERTS{alertname="FoldryDown",alertstate="firing"})
        eval_time: 78m
        exp_samples: [{labels: "{}", value: 1}]
