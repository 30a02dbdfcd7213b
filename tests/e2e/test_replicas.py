"""Our client with several servers, dying servers, silent connections and no server."""

import contextlib
import json
import select
import signal
import socket
import threading

import pytest

from tests.e2e import inputs
from tests.e2e.harness import begin, contents, foldry, free_port, wait_until


@pytest.fixture
def modules(tmp_path):
    return inputs.write_modules(tmp_path / "in", 60)


@pytest.fixture
def expected(modules, tmp_path):
    foldry("compile", "--no-cache", *modules, "-o", tmp_path / "expected")
    return contents(tmp_path / "expected")


@contextlib.contextmanager
def dropping_proxy(address, after_bytes, drops):
    """Relays to `address`. Its first `drops` connections go silent after that many bytes back."""
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = address.split(":")
    peers, allowance, stop = {}, {}, threading.Event()

    def relay():
        accepted, silent = 0, set()
        while not stop.is_set():
            for end in select.select([listener, *(peers.keys() - silent)], [], [], 0.05)[0]:
                if end is listener:
                    near, far = listener.accept()[0], socket.create_connection((host, int(port)))
                    peers.update({near: far, far: near})
                    accepted += 1
                    allowance.update(
                        {near: 1 << 60, far: after_bytes if accepted <= drops else 1e9}
                    )
                    continue
                data = b""
                with contextlib.suppress(OSError):
                    data = end.recv(4096)
                    peers[end].sendall(data)
                allowance[end] -= len(data)
                if not data or allowance[end] < 0:
                    silent |= {end, peers[end]}

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
    finally:
        stop.set()
        thread.join()
        for end in [listener, *peers]:
            end.close()


def test_no_server_means_one_warning_or_an_error(modules, expected, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        env = {"FOLDRY_SERVER": f"127.0.0.1:{unused.getsockname()[1]}"}
        job = "compile", *modules, "-o", tmp_path / "out"
        (error,) = foldry(*job, "--no-fallback", env=env, status=1).stderr.splitlines()
        assert error.endswith(f"{env['FOLDRY_SERVER']} (Connection refused)")
        assert contents(tmp_path / "out") == {}
        (warning,) = foldry(*job, env=env).stderr.splitlines()
    assert "compiling locally" in warning
    assert contents(tmp_path / "out") == expected


def test_a_server_that_never_speaks_is_given_up(shader, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        flags = "--server", f"127.0.0.1:{mute.getsockname()[1]}", "--timeout", 0.3
        run = foldry("compile", *flags, shader, "-o", tmp_path / "out.spv")
    assert "compiling locally" in run.stderr


def test_a_silently_dropped_connection_is_retried(server, modules, expected, tmp_path):
    with dropping_proxy(server.address, after_bytes=20_000, drops=1) as proxy:
        flags = "--server", proxy, "--no-fallback", "--timeout", 1
        assert foldry("compile", *flags, *modules, "-o", tmp_path / "out").stderr == ""
    assert contents(tmp_path / "out") == expected


def test_connections_that_always_drop_end_in_fallback(server, modules, expected, tmp_path):
    with dropping_proxy(server.address, after_bytes=100, drops=99) as proxy:
        run = foldry(
            "compile", "--server", proxy, "--timeout", 0.3, *modules, "-o", tmp_path / "out"
        )
    assert "compiling locally" in run.stderr
    assert contents(tmp_path / "out") == expected


def test_jobs_spread_over_all_addresses_of_a_name(start_server, modules, expected, tmp_path):
    port = free_port()
    hosts = "127.0.0.2", "127.0.0.3"
    servers = [start_server("--listen", f"{host}:{port}") for host in hosts]
    (tmp_path / "hosts").write_text("".join(f"{host} farm.test\n" for host in hosts))
    env = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTS": str(tmp_path / "hosts")}
    env["NSS_WRAPPER_DISABLE_DEEPBIND"] = "1"
    flags = "--server", f"farm.test:{port}", "--no-fallback"
    for _ in range(2):
        foldry("compile", *flags, *modules, "-o", tmp_path / "out", env=env)
    assert contents(tmp_path / "out") == expected
    # Each source goes to the same replica both times.
    assert sum(server.compiles() for server in servers) == 60
    assert all(server.compiles() > 10 for server in servers)
    assert len(foldry("stats", "--json", *flags, env=env).stdout.splitlines()) == 2


def test_only_unfinished_jobs_move_when_a_replica_dies(start_server, stand_in, modules, tmp_path):
    # The doomed replica holds the one job that has --then, and finishes all its others.
    doomed = start_server("--spirv-opt", stand_in.path)
    other_tool = inputs.StandIn(tmp_path / "other")
    survivor = start_server("--spirv-opt", other_tool.path)
    flags = "--server", f"{doomed.address},{survivor.address}", "--no-fallback"
    held = {"input": str(modules[0]), "output": f"{tmp_path}/held", "options": {"then": ["--hold"]}}
    (tmp_path / "jobs").write_text(json.dumps(held))
    client = begin("compile", *flags, *modules, "--jobs", tmp_path / "jobs", "-o", tmp_path / "out")
    wait_until(lambda: stand_in.runs() + other_tool.runs(), "one replica holds the job")
    if other_tool.runs():
        doomed, survivor, stand_in, other_tool = survivor, doomed, other_tool, stand_in
    other_tool.release()
    wait_until(lambda: len(list((tmp_path / "out").glob("*.spv"))) == 60, "the others are written")
    jobs_before = survivor.metric("foldry_jobs_total")
    doomed.stop(signal.SIGKILL)
    assert (client.communicate()[1], client.returncode) == ("", 0)
    assert survivor.metric("foldry_jobs_total") == jobs_before + 1
    assert (tmp_path / "held").read_bytes() == (tmp_path / "out/m0.spv").read_bytes()


def test_wait_rides_out_a_restart(server, shader, tmp_path):
    server.stop()
    client = begin("compile", *server.flags, "--wait", 60, shader, "-o", tmp_path / "out.spv")
    server.start()
    assert (client.communicate()[1], client.returncode) == ("", 0)
    assert server.compiles() == 1
