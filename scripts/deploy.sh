# shellcheck shell=bash disable=SC2154 # install.sh sets $tools.
# What the tests of deploy/ and of the installation need, and the body of ./dev image.

export PATH=$tools/prometheus/usr/bin:$PATH

# Unpacked and not installed, since the package would start a server on every interface.
need_prometheus() {
  if command -v prometheus >/dev/null && command -v promtool >/dev/null; then return; fi
  local packages=(prometheus) package
  say "Unpacking Prometheus into .tools/prometheus"
  apt-cache show prometheus &>/dev/null || update_apt
  # Newer releases keep promtool in a package of its own.
  if apt-cache show promtool 2>/dev/null | grep '^Filename:' >/dev/null; then packages+=(promtool); fi
  mkdir -p "$tools/prometheus"
  (cd "$tools/prometheus" && apt-get -qq -o APT::Sandbox::User=root download "${packages[@]}")
  for package in "$tools"/prometheus/*.deb; do
    dpkg-deb --extract "$package" "$tools/prometheus"
    rm "$package"
  done
}

need_deploy_checks() {
  need_apt dpkg-dev file
  command -v systemd-analyze >/dev/null || need_apt systemd
  need_prometheus
  command -v kustomize >/dev/null || need_conda_program kustomize=5.8.1
  command -v docker-compose >/dev/null || need_conda_program docker-compose=5.5.1
  command -v kube-apiserver >/dev/null || need_conda_program kubernetes-server=1.34.3
  command -v etcd >/dev/null || need_conda_program etcd=3.4.16
}

# Keeps its images under build/, apart from the user's own.
project_buildah() {
  buildah --storage-driver vfs --root "$PWD/build/image/storage" \
    --runroot "$PWD/build/image/run" "$@"
}

# Stand-ins for the Dockerfile's two base images, made without a registry.
make_base_images() {
  if project_buildah inspect --type image localhost/foldry-conda &>/dev/null; then return; fi
  local root=build/image/debian container
  say "Making base images with debootstrap"
  rm -rf "$root"
  mkdir -p "$root"
  debootstrap --variant=minbase bookworm "$root" >build/image/debootstrap.log ||
    die "debootstrap failed; see build/image/debootstrap.log."
  # What Debian's slim images leave out too.
  rm -rf "$root"/var/cache/apt/{archives/*.deb,*.bin} "$root"/var/lib/apt/lists/* \
    "$root"/usr/share/{doc,info,locale,man}/*
  container=$(project_buildah from scratch)
  project_buildah add --quiet "$container" "$root" /
  project_buildah commit --quiet "$container" localhost/foldry-debian >/dev/null
  project_buildah add --quiet "$container" "$(realpath "$(command -v micromamba)")" /usr/bin/micromamba
  project_buildah add --quiet "$container" /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
  project_buildah commit --quiet --rm "$container" localhost/foldry-conda >/dev/null
  rm -rf "$root"
}

build_and_check_image() {
  ((EUID == 0)) || die "./dev image needs root, for debootstrap and chroot."
  command -v micromamba >/dev/null || die "./dev image needs micromamba on PATH."
  need_apt buildah debootstrap ccache
  need_khronos_tools
  need_python test
  make_base_images
  local objects
  objects=$(ccache --get-config cache_dir)
  mkdir -p "$objects"
  project_buildah bud --isolation chroot --format docker --layers --pull-never \
    --tag localhost/foldry --build-arg DEBIAN_IMAGE=localhost/foldry-debian \
    --build-arg MICROMAMBA_IMAGE=localhost/foldry-conda \
    --volume "$objects:/root/.cache/ccache" .
  pytest --capture=no --durations=1 tests/deploy/check_image.py
}
