# shellcheck shell=bash disable=SC2154 # install.sh sets $tools.
# What the clients in Python, Go and Node need, and the checks of the protos.

export PATH=$tools/clients/bin:$PATH

# The package is editable, but its stubs are made when it is installed: again after a proto changes.
need_python_client() {
  local stamp=$tools/venv/foldry.sha256 inputs
  inputs=$(sha256sum proto/foldry/v1/*.proto clients/python/{pyproject.toml,hatch_build.py,stubs.py})
  if [[ -d clients/python/src/foldry/v1 && -f $stamp && $(<"$stamp") == "$inputs" ]]; then return; fi
  need_python test
  say "Installing clients/python into .tools/venv"
  "$tools/venv/bin/pip" install -q --disable-pip-version-check -e 'clients/python[tinygrad,vulkan]' >&2
  echo "$inputs" >"$stamp"
}

# need_conda_program PACKAGE=VERSION: for programs that Debian lacks or has too old. Without conda
# this only says so, and whatever needs the program is skipped, or fails under CI.
need_conda_program() {
  local prefix=$tools/clients conda verb=create
  if compgen -G "$prefix/conda-meta/${1/=/-}*.json" >/dev/null; then return; fi
  conda=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $conda ]]; then
    say "No micromamba, mamba or conda on PATH: put $1 on PATH yourself."
    return
  fi
  if [[ -d $prefix/conda-meta ]]; then verb=install; fi
  say "Installing $1 from conda-forge into .tools/clients"
  "$conda" "$verb" -y -q -p "$prefix" --override-channels -c conda-forge "$1" >&2
}

need_buf() {
  command -v buf >/dev/null || need_conda_program buf=1.66.0
}

need_clients() {
  need_python_client
  need_apt clang git openssl python3-dev spirv-headers
  need_buf
  command -v grpcurl >/dev/null || need_conda_program grpcurl=1.9.3
  command -v npm >/dev/null || need_apt nodejs npm
  # From 1.21 on, Go fetches the toolchain that go.mod asks for.
  if ! [[ $(go version 2>/dev/null) =~ go1\.([0-9]+) && ${BASH_REMATCH[1]} -ge 21 ]]; then
    need_conda_program go-nocgo=1.26
  fi
}

released_protos=proto/released.binpb

check_protos_against_release() {
  need_buf
  command -v buf >/dev/null || die "buf is missing, so the protos cannot be checked."
  buf lint
  buf breaking --against $released_protos ||
    die "That would break existing clients. Add to the protos, and leave the rest as it is."
}

lint_proto() {
  check_protos_against_release
  # Seen backwards, an addition is a removal.
  buf breaking $released_protos --against . >/dev/null ||
    die "The protos have additions that nothing guards yet; run ./dev record-protos."
}

record_protos() {
  check_protos_against_release
  buf build --exclude-source-info --output $released_protos
}
