# See docs/deployment.md. The image that builds is also the base of the one that runs.
ARG DEBIAN_IMAGE=debian:12-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

# The current grammar and tools, since Debian's refuse many of today's shaders.
FROM ${MICROMAMBA_IMAGE} AS khronos
ARG KHRONOS_PACKAGES="spirv-headers=1.4.350.0 spirv-tools=2026.2 shaderc=2026.3"
USER root
RUN micromamba create -y -q -p /conda --override-channels -c conda-forge ${KHRONOS_PACKAGES} \
 && mkdir -p /khronos/bin /khronos/lib \
 && cd /conda/bin \
 && cp spirv-opt spirv-val glslc glslang /khronos/bin \
 && ln -s glslang /khronos/bin/glslangValidator \
 && cp -L $(ldd /conda/bin/spirv-opt /conda/bin/spirv-val /conda/bin/glslc /conda/bin/glslang \
            | grep -o '=> /conda/[^ ]*' \
            | cut -c4- | xargs -n1 basename | sort -u | sed 's|^|/conda/lib/|') /khronos/lib

# Neither Debian nor conda-forge has slangc. Its makers ship it in this package, for x86-64. An empty
# name leaves it out.
ARG SLANG_PACKAGE=slangtorch==1.3.22
RUN mkdir /slang \
 && if [ -n "${SLANG_PACKAGE}" ]; then \
      micromamba create -y -q -p /pip --override-channels -c conda-forge pip \
      && /pip/bin/pip install -q --cert /etc/ssl/certs/ca-certificates.crt --no-cache-dir --no-deps \
           --target /pip/slang "${SLANG_PACKAGE}" \
      && install /pip/slang/slangtorch/bin/*slang* /slang \
      && cp /pip/slang/slangtorch-*/licenses/LICENSE /slang \
      && rm -rf /pip; \
    fi

FROM ${DEBIAN_IMAGE} AS build
RUN apt-get -qq update \
 && DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends \
      g++ cmake ninja-build ccache mold pkg-config python3 dpkg-dev file \
      libabsl-dev libprotobuf-dev protobuf-compiler libgrpc++-dev protobuf-compiler-grpc grpc-proto \
      libc-ares-dev libre2-dev zlib1g-dev libssl-dev prometheus-cpp-dev libcli11-dev \
      libspdlog-dev libsqlite3-dev libzstd-dev libhiredis-dev libseccomp-dev libshaderc-dev \
      libcurl4-openssl-dev >/dev/null \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
WORKDIR /src
COPY --from=khronos /conda/include/spirv .tools/khronos/include/spirv
COPY --from=khronos /khronos /out/opt/khronos
COPY --from=khronos /slang /out/opt/slang
COPY . .
# The package knows which libraries the programs need.
RUN cmake --preset release -DFOLDRY_TESTS=OFF \
 && cmake --build --preset release --target package --parallel "$(nproc)" \
 && dpkg-deb --field build/foldry_*.deb Depends >/depends \
 && dpkg-deb --field build/foldry_*.deb Recommends >/recommends \
 && dpkg-deb --fsys-tarfile build/foldry_*.deb | tar -x -C /out ./usr/bin ./usr/libexec \
 && install deploy/healthcheck.sh /out/usr/libexec/foldry/healthcheck \
 && strip --strip-unneeded /out/opt/khronos/lib/libstdc++* /out/opt/khronos/lib/libgcc_s*

FROM ${DEBIAN_IMAGE}
# For shared libraries. Empty leaves the C compiler out.
ARG C_COMPILER_PACKAGES="gcc, libc6-dev"
COPY --from=build /depends /recommends /tmp/
RUN apt-get -qq update \
 && DEBIAN_FRONTEND=noninteractive apt-get -qq satisfy -y --no-install-recommends \
      "$(cat /tmp/depends)" "$(cat /tmp/recommends)" \
      ${C_COMPILER_PACKAGES:+"${C_COMPILER_PACKAGES}"} >/dev/null \
 && rm -rf /tmp/depends /tmp/recommends /var/lib/apt/lists/* \
      /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
 && groupadd --gid 10001 foldry \
 && useradd --uid 10001 --gid foldry --no-log-init --home-dir /var/cache/foldry foldry \
 && install -d -o foldry -g foldry /var/cache/foldry
COPY --from=build /out /

# The server still refuses to start until it has tokens, a client CA or --allow-unauthenticated.
ENV PATH=/opt/khronos/bin:/opt/slang:/usr/local/bin:/usr/bin:/bin \
    FOLDRY_LISTEN=0.0.0.0:50051 \
    FOLDRY_METRICS=0.0.0.0:9464 \
    FOLDRY_CACHE_DIR=/var/cache/foldry
USER 10001:10001
VOLUME /var/cache/foldry
EXPOSE 50051 9464
HEALTHCHECK --interval=15s --timeout=5s --start-period=5s CMD ["/usr/libexec/foldry/healthcheck"]
ENTRYPOINT ["foldry"]
CMD ["serve"]
