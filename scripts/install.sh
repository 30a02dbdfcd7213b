# shellcheck shell=bash
# What ./dev installs: Debian packages for the machine, and everything else under .tools/.
# Each need_* function returns at once when there is nothing to do.

tools=$PWD/.tools
export PATH=$tools/venv/bin:$tools/khronos/bin:$tools/slang/slangtorch/bin:$PATH

say() { printf '%s\n' "$*" >&2; }
die() {
  say "$*"
  exit 1
}

need_compiler_libraries() {
  need_apt g++ cmake ninja-build ccache mold pkg-config python3 \
    libabsl-dev libprotobuf-dev protobuf-compiler libzstd-dev
  need_khronos spirv-headers=1.4.350.0 spirv-headers
}

need_build() {
  local packages=(
    libgrpc++-dev protobuf-compiler-grpc grpc-proto libc-ares-dev libre2-dev zlib1g-dev libssl-dev
    prometheus-cpp-dev libcli11-dev libspdlog-dev
    libsqlite3-dev libhiredis-dev libseccomp-dev libshaderc-dev
    libcurl4-openssl-dev
  )
  need_compiler_libraries
  need_apt "${packages[@]}"
}

need_test_libraries() {
  need_apt libgtest-dev libgmock-dev libvulkan-dev libhalide14-0-dev libdlpack-dev libz3-dev
}

need_khronos_tools() {
  need_khronos "spirv-tools=2026.2 shaderc=2026.3" "spirv-tools glslc glslang-tools"
}

# Neither Debian nor conda-forge has slangc. Its makers ship it in this package.
need_slangc() {
  local version=1.3.22
  [[ ! -d $tools/slang/slangtorch-$version.dist-info ]] || return 0
  need_python test
  say "Installing slangtorch $version into .tools/slang"
  rm -rf "$tools/slang"
  "$tools/venv/bin/pip" install -q --disable-pip-version-check --no-deps --target "$tools/slang" \
    "slangtorch==$version" >&2
  chmod +x "$tools/slang/slangtorch/bin/slangc"
}

need_vulkan_driver() {
  need_khronos mesa-lavapipe=26.2.3 mesa-vulkan-drivers
}

need_test() {
  need_build
  need_test_libraries
  need_khronos_tools
  need_vulkan_driver
  need_apt redis-server libnss-wrapper zstd
  need_python test
  need_slangc
  need_clients
  command -v weed >/dev/null || need_conda_program seaweedfs=4.18
  need_deploy_checks
}

need_sanitizers() {
  need_compiler_libraries
  need_test_libraries
  need_khronos_tools
  need_vulkan_driver
  need_apt clang
  need_apt "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev"
}

# need_apt PACKAGE...
need_apt() {
  command -v dpkg-query >/dev/null ||
    die "./dev installs packages on Debian and Ubuntu only; elsewhere, see docs/development.md."
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "Ask an administrator to run: apt-get install ${missing[*]}"
  say "Installing ${missing[*]}"
  update_apt
  apt_as_root install -y --no-install-recommends "${missing[@]}" >/dev/null
}

update_apt() {
  if [[ -n ${apt_is_updated:-} ]]; then return; fi
  apt_as_root update >&2 || say "Some package lists were not updated; trying those at hand."
  apt_is_updated=yes
}

apt_as_root() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  if ((EUID != 0)); then apt=(sudo "${apt[@]}"); fi
  "${apt[@]}" "$@"
}

# need_khronos "CONDA=VERSION..." "DEBIAN_PACKAGE...": Debian 12's Khronos tools are from 2023 and
# refuse many of today's shaders, so conda-forge's come first.
need_khronos() {
  local prefix=$tools/khronos wanted fallback package missing=() conda
  read -ra wanted <<<"$1"
  read -ra fallback <<<"$2"
  for package in "${wanted[@]}"; do
    compgen -G "$prefix/conda-meta/${package/=/-}-*.json" >/dev/null || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  conda=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $conda ]]; then
    say "No micromamba, mamba or conda on PATH: using the system's ${fallback[*]}, which may be older."
    need_apt "${fallback[@]}"
    return
  fi
  local verb=create
  if [[ -d $prefix/conda-meta ]]; then verb=install; fi
  say "Installing ${missing[*]} from conda-forge into .tools/khronos"
  "$conda" "$verb" -y -q -p "$prefix" --override-channels -c conda-forge "${missing[@]}" >&2
}

# need_python NAME: installs scripts/requirements-NAME.txt into .tools/venv.
need_python() {
  local list=scripts/requirements-$1.txt installed=$tools/venv/requirements-$1.txt
  if cmp -s "$list" "$installed"; then return 0; fi
  need_apt python3 python3-venv
  [[ -x $tools/venv/bin/pip ]] || python3 -m venv "$tools/venv"
  say "Installing $list into .tools/venv"
  "$tools/venv/bin/pip" install -q --disable-pip-version-check -r "$list" >&2
  cp "$list" "$installed"
}
