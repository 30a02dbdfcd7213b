"""Connections that are idle, too many or too old."""

import contextlib
import resource
import socket
from pathlib import Path

import pytest
from foldry.v1 import service_pb2 as pb

from tests.e2e.harness import begin, foldry, wait_until
from tests.e2e.inputs import module
from tests.e2e.rpc import Connection, tool_job


@pytest.fixture
def open_sockets():
    with contextlib.ExitStack() as stack:

        def connect(address, count):
            host, port = address.split(":")
            for _ in range(count):
                stack.enter_context(socket.create_connection((host, int(port))))
            return stack

        yield connect


def test_the_server_accepts_again_after_running_out_of_descriptors(
    server, open_sockets, shader, tmp_path
):
    earlier = Connection(server.address)
    assert earlier.compile(pb.Job(source=module(1))).artifact
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (100, 100))
    crowd = open_sockets(server.address, 150)
    wait_until(lambda: server.metric("foldry_accept_failures_total"), "it has run out")
    assert 70 < server.metric("foldry_open_files") < server.metric("foldry_max_files") == 100
    # Enough are left for a new worker.
    server.kill_workers()
    assert earlier.compile(pb.Job(source=module(2))).artifact

    waiting = begin("compile", *server.flags, "--timeout", 60, shader, "-o", tmp_path / "out.spv")
    crowd.close()
    assert (waiting.communicate()[1], waiting.returncode) == ("", 0)


def test_the_server_outlasts_having_no_descriptor_at_all(server, open_sockets, shader, tmp_path):
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    open_sockets(server.address, 3)
    wait_until(lambda: server.events("out_of_descriptors"), "it has run out")
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
    foldry("compile", *server.flags, shader, "-o", tmp_path / "out.spv")


def test_idle_connections_do_not_block_the_metrics(server, open_sockets):
    host, port = server.metrics_address.split(":")
    open_sockets(server.metrics_address, 20)
    with socket.create_connection((host, int(port))) as idle:
        assert server.metric("foldry_workers") == 2
        # The page came while that connection was still being waited for.
        idle.setblocking(False)
        with pytest.raises(BlockingIOError):
            idle.recv(1)


def test_a_health_watch_takes_no_thread(server):
    def threads():
        return len(list(Path(f"/proc/{server.process.pid}/task").iterdir()))

    channel = Connection(server.address).channel
    watch = channel.unary_stream("/grpc.health.v1.Health/Watch")
    assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"
    before = threads()
    watches = [watch(b"") for _ in range(200)]
    assert {next(one) for one in watches} == {b"\x08\x01"}
    assert threads() < before + 10
    assert server.metric("foldry_open_calls") == 0


def test_an_old_connection_is_replaced_and_its_call_goes_on(start_server, stand_in):
    server = start_server("--max-connection-age", 0.2, "--spirv-opt", stand_in.path)
    connection, states = Connection(server.address), []
    connection.channel.subscribe(lambda state: states.append(state.name))
    held = connection.begin(tool_job("--hold"))
    stand_in.await_run()
    wait_until(lambda: states[-2:] == ["READY", "IDLE"], "the server has sent it away")
    assert connection.compile(tool_job()).artifact
    stand_in.release()
    assert held.result().result.artifact == b"text"
