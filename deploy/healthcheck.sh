#!/usr/bin/env bash
# The image's health check. It reads the metrics, because those need no token and no certificate.
set -euo pipefail
exec 3<>"/dev/tcp/127.0.0.1/${FOLDRY_METRICS##*:}"
printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
grep '^foldry_workers [1-9]' <&3
