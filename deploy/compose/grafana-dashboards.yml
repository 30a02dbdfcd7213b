apiVersion: 1
providers:
  - {name: foldry, type: file, options: {path: /etc/grafana/dashboards}}
