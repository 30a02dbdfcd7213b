#!/usr/bin/env bash
# Writes random secrets for compose.yaml, and keeps any that exist.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
# The folder keeps other users out. The files stay readable, as the containers run under other ids.
install -d -m 700 secrets
umask 022
mkdir -p secrets/foldry
# The server is given that whole folder, so tokens that were made beside it move there.
if [[ -f secrets/tokens && ! -L secrets/tokens ]]; then mv secrets/tokens secrets/foldry/; fi
ln -sfn foldry/tokens secrets/tokens
for name in foldry/tokens redis-password grafana-password; do
  [[ -s secrets/$name ]] || openssl rand -hex 32 >"secrets/$name"
done
