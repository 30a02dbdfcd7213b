#!/usr/bin/env bash
# Writes random secrets for compose.yaml, and keeps any that exist.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
# The folder keeps other users out. The files stay readable, as the containers run under other ids.
install -d -m 700 secrets
umask 022
for name in tokens redis-password grafana-password; do
  [[ -s secrets/$name ]] || openssl rand -hex 32 >"secrets/$name"
done
