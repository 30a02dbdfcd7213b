"""A real server keeps giving right results while its disk and its Redis fail."""

import contextlib
import json
import random
import resource
import signal
import socket
import sqlite3
import struct
import subprocess
import threading

import pytest

from tests.e2e import harness, inputs
from tests.e2e.harness import ROOT, foldry, free_port, wait_until
from tests.support import certificates, khronos

JOBS = 200


@pytest.fixture
def build(tmp_path):
    """build(server) runs a batch, compares it with a fresh compile and returns the tiers."""
    shader = tmp_path / "scale.spv"
    shader.write_bytes(khronos.compile_glsl((ROOT / "examples/cmake/scale.comp").read_text()))
    (tmp_path / "out").mkdir()
    sizes = ",".join(str(size + 1) for size in range(JOBS))

    def run(*flags):
        command = "compile", shader, "-o", tmp_path / "out", "--spec", f"0={sizes}", "--json"
        reports = [json.loads(line) for line in foldry(*command, *flags).stdout.splitlines()]
        return {r["output"]: r["sha256"] for r in reports}, {r["tier"] for r in reports}

    fresh, _ = run("--no-cache")
    assert len(set(fresh.values())) == JOBS

    def through(server, *flags):
        results, tiers = run(*server.flags, *flags)
        assert results == fresh
        return {tier.removeprefix("TIER_").lower() for tier in tiers}

    return through


@pytest.fixture
def redis(tmp_path):
    """A redis-server with one user, "farm". Its `url` lacks the password, "s3same"."""
    port = free_port()
    command = f"""redis-server --bind 127.0.0.1 --port {port} --logfile redis.log
        --requirepass other --user farm on >s3same ~foldry:* +get +set""".split()
    with subprocess.Popen([*command, "--save", ""], cwd=tmp_path) as process:
        log = tmp_path / "redis.log"
        try:
            wait_until(lambda: log.exists() and "Ready to accept" in log.read_text(), "Redis is up")
            (tmp_path / "password").write_bytes(b"s3same\r\n")
            url = f"redis://farm@127.0.0.1:{port}"
            yield process, ["--redis", url, "--redis-password-file", tmp_path / "password"]
        finally:
            process.kill()


def test_replicas_share_results_and_keep_them_on_their_own_disks(
    build, redis, start_server, tmp_path
):
    process, flags = redis
    first = start_server(*flags, "--redis-timeout", 30)
    assert build(first) == {"compiled"}
    first.stop()
    second = start_server(*flags, "--redis-timeout", 30, "--cache-dir", tmp_path / "cache")
    assert build(second) == {"shared"}
    assert build(second) == {"memory"}
    assert "s3same" not in first.log.read_text() + second.log.read_text()
    process.kill()
    second.restart()
    assert build(second) == {"disk"}


def test_a_new_redis_password_needs_no_restart(build, redis, start_server, tmp_path):
    _, flags = redis
    writer, reader = (start_server(*flags, "--redis-timeout", 30) for _ in range(2))
    assert build(writer) == {"compiled"}
    writer.stop()
    admin = ["redis-cli", "-p", flags[1].rpartition(":")[2], "--no-auth-warning", "-a", "other"]
    subprocess.run([*admin, "ACL", "SETUSER", "farm", "resetpass", ">newer"], check=True)
    subprocess.run([*admin, "CLIENT", "KILL", "USER", "farm"], check=True)
    (tmp_path / "password").write_text("newer\n")
    assert build(reader) == {"shared"}


def test_redis_over_tls_with_a_private_authority(build, start_server, tmp_path):
    pems, port = certificates.make(tmp_path), free_port()
    command = f"""redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --logfile redis.log
        --tls-cert-file server.pem --tls-key-file server.key --tls-ca-cert-file ca.pem
        --requirepass s3same""".split()
    ours = "--redis-cert", pems / "client.pem", "--redis-key", pems / "client.key"

    def replica(host="localhost", authority="ca.pem", identity=ours):
        url = f"rediss://:s3same@{host}:{port}"
        return start_server(
            "--redis", url, "--redis-timeout", 30, "--redis-ca", pems / authority, *identity
        )

    with subprocess.Popen([*command, "--save", ""], cwd=tmp_path) as process:
        log = tmp_path / "redis.log"
        try:
            wait_until(lambda: log.exists() and "Ready to accept" in log.read_text(), "Redis is up")
            first = replica()
            assert build(first) == {"compiled"}
            first.stop()
            assert build(replica()) == {"shared"}
            for server, cause in (
                (replica(authority="stranger.pem"), "its certificate is not trusted"),
                (replica(host="127.0.0.1"), "its certificate is not for 127.0.0.1"),
                (replica(identity=()), "is failing"),
            ):
                assert build(server) == {"compiled"}
                assert cause in server.log.read_text()
                assert "s3same" not in server.log.read_text()
        finally:
            process.kill()


def test_wrong_tls_settings_for_redis(tmp_path):
    pems = certificates.make(tmp_path)
    cert = "--redis-cert", pems / "client.pem"
    for scheme, flags, message in (
        ("redis", ["--redis-ca", pems / "ca.pem"], "write rediss://"),
        ("rediss", ["--redis-ca", pems / "ca.key"], "ca.key: it cannot be read, or holds no cert"),
        ("rediss", cert, "needs both --redis-cert and --redis-key"),
        ("rediss", [*cert, "--redis-key", pems / "ca.key"], "is not the unencrypted key of"),
    ):
        serve = "serve", "--listen", "127.0.0.1:0", "--redis", f"{scheme}://127.0.0.1:{free_port()}"
        assert message in foldry(*serve, *flags, status=1).stderr


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["refuses", "is silent"])
def test_builds_go_on_when_redis(fault, build, redis, start_server):
    process, flags = redis
    server = start_server(*flags)
    build(server)
    process.send_signal(fault)
    for namespace in "abc":
        assert build(server, "--namespace", namespace) == {"compiled"}
    assert server.metric("foldry_cache_healthy", tier="shared") == 0
    # Each error is one wait, and the breaker keeps them few.
    assert server.metric("foldry_cache_errors_total", tier="shared") < 20
    if fault == signal.SIGSTOP:
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: server.metric("foldry_cache_healthy", tier="shared"), "it is used again")


def test_builds_go_on_when_redis_resets_in_mid_write(build, start_server):
    resets = []

    def miss_reads_and_reset_writes(connection):
        with connection, connection.makefile("rb") as lines, contextlib.suppress(OSError):
            for line in lines:
                if line.startswith(b"foldry:"):
                    connection.sendall(b"$-1\r\n")
                elif line == b"SET\r\n":
                    resets.append(line)
                    linger = struct.pack("ii", 1, 0)
                    return connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        return None

    def accept(listener):
        with contextlib.suppress(OSError):
            while True:
                arguments = listener.accept()[:1]
                threading.Thread(
                    target=miss_reads_and_reset_writes, args=arguments, daemon=True
                ).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        url = f"redis://127.0.0.1:{listener.getsockname()[1]}"
        server = start_server("--redis", url, "--redis-timeout", 30)
        assert build(server) == {"compiled"}
        wait_until(lambda: resets, "a write is reset")
        assert build(server, "--namespace", "again") == {"compiled"}
        listener.shutdown(socket.SHUT_RDWR)


def flip_bytes(file):
    data = bytearray(file.read_bytes())
    for offset in random.Random(1).sample(range(len(data)), 100):
        data[offset] ^= 0xFF
    file.write_bytes(data)


def swap_values(file):
    with contextlib.closing(sqlite3.connect(file, timeout=60)) as database, database:
        database.execute("UPDATE entries SET value = ? - value", [JOBS + 1])


DAMAGE = {
    "flipped bytes": flip_bytes,
    "swapped values": swap_values,
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:30000]),
    "no database": lambda file: file.write_text("some text\n" * 1000),
}


@pytest.mark.parametrize("when", ["killed", "running"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_files_give_no_wrong_hit_and_heal(damage, when, build, start_server, tmp_path):
    server = start_server("--cache-dir", tmp_path / "cache", "--memory-cache-size", 0)
    build(server)
    wait_until(lambda: server.metric("foldry_cache_entries", tier="disk") == JOBS, "it is written")
    if when == "killed":
        server.stop(signal.SIGKILL)
    DAMAGE[damage](tmp_path / "cache/cache-v1.sqlite")
    if when == "killed":
        server.start()
        assert "compiled" in build(server)
        assert server.metric("foldry_cache_damaged_total", tier="disk") > 0
    # A running server may still hold sound pages in memory.
    build(server)
    server.restart()
    wait_until(lambda: build(server) == {"disk"}, "the cache is whole again")


def test_a_full_file_system(build, start_server, tmp_path, monkeypatch):
    mount = f"mount -t tmpfs -o size=128k tmpfs {tmp_path}/small"
    (tmp_path / "small").mkdir()
    if subprocess.run(["unshare", "-rm", "sh", "-c", mount], check=False).returncode != 0:
        pytest.skip("this user may not mount a tmpfs in a namespace of their own")
    wrapper = tmp_path / "on-small-disk"
    inside = f'{mount} && exec "$0" "$@"'
    wrapper.write_text(f"#!/bin/sh\nexec unshare -rm sh -c '{inside}' {harness.FOLDRY} \"$@\"\n")
    wrapper.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr(harness, "FOLDRY", wrapper)
        server = start_server("--cache-dir", tmp_path / "small", "--memory-cache-size", 0)
    for namespace in "aabb":
        build(server, "--namespace", namespace)
    wait_until(lambda: server.metric("foldry_cache_errors_total", tier="disk"), "the disk is full")


def test_failing_writes_are_waited_out(build, start_server, tmp_path):
    server = start_server("--cache-dir", tmp_path / "cache", "--memory-cache-size", 0)
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (40_000, limits[1]))
    build(server)
    wait_until(lambda: not server.metric("foldry_cache_healthy", tier="disk"), "writes fail")
    build(server)
    assert "is failing" in server.log.read_text()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    wait_until(lambda: build(server) == {"disk"}, "the disk is used again")


def test_it_answers_before_it_has_evicted_a_million_entries(build, start_server, tmp_path):
    start_server("--cache-dir", tmp_path / "cache").stop()
    inputs.add_a_million_entries(tmp_path / "cache")
    server = start_server("--cache-dir", tmp_path / "cache", "--cache-size", "1MiB")
    assert build(server) == {"compiled"}
    assert server.metric("foldry_cache_entries", tier="disk") > 10 * JOBS
    wait_until(lambda: server.metric("foldry_cache_evictions_total", tier="disk"), "it shrinks")
    server.restart()
    assert build(server) == {"disk"}
