"""Single flight, cancellation, fairness, overload and slow readers."""

import signal
import time

import grpc
import pytest
from foldry.v1 import service_pb2 as pb

from tests.e2e import inputs
from tests.e2e.harness import begin, contents, foldry, is_running, wait_until
from tests.e2e.rpc import Connection, code, tool_job


@pytest.fixture
def one_worker(start_server, stand_in):
    return lambda *flags: start_server("--spirv-opt", stand_in.path, "-j", 1, *flags)


def await_metric(server, name, least, **labels):
    wait_until(lambda: server.metric(name, **labels) >= least, f"{name} reaches {least}")


def test_500_clients_share_a_compile_that_outlives_the_first(one_worker, stand_in):
    server = one_worker()
    connections = [Connection(server.address) for _ in range(20)]
    first = connections[0].begin(tool_job("--hold"))
    stand_in.await_run()
    others = [connections[n % 20].begin(tool_job("--hold")) for n in range(499)]
    await_metric(server, "foldry_shared_jobs_total", 499)
    first.cancel()
    await_metric(server, "foldry_jobs_total", 1, outcome="cancelled")
    stand_in.release()
    assert [call.result().result.artifact for call in others] == [b"text"] * 499
    assert server.compiles() == len(stand_in.runs()) == 1


@pytest.mark.parametrize("how", ["cancel", "deadline", "stream"])
def test_the_last_waiter_leaving_stops_the_worker(one_worker, stand_in, how):
    server = one_worker()
    connection = Connection(server.address)
    assert connection.compile(tool_job()).artifact
    if how == "stream":
        call = connection.batch()
        call.send(jobs=[tool_job("--hold"), tool_job("--queued")])
    else:
        call = connection.begin(tool_job("--hold"), timeout=2 if how == "deadline" else 60)
    tool = stand_in.await_run(2)
    if how != "deadline":
        call.cancel()
    wait_until(lambda: not is_running(tool), "the tool has ended")
    assert connection.compile(tool_job("--next")).artifact
    assert stand_in.runs() == ["", "--hold", "--next"]
    assert server.metric("foldry_worker_restarts_total", reason="cancelled") == 1
    wait_until(lambda: server.metric("foldry_queue_bytes") == 0, "the queue is empty")


@pytest.mark.parametrize("single", ["--single", "--number=100"])
def test_100000_jobs_do_not_starve_one(one_worker, stand_in, single):
    server = one_worker()
    flood = Connection(server.address).batch()
    flood.send(jobs=[tool_job("--hold")] + [tool_job(f"--number={n}") for n in range(99_999)])
    stand_in.await_run()
    await_metric(server, "foldry_queue_depth", 127)
    # The second case is also among the flood's queued jobs, and must not wait for its turn there.
    call = Connection(server.address).begin(tool_job(single))
    wait_until(
        lambda: (
            server.metric("foldry_queue_depth") + server.metric("foldry_shared_jobs_total") == 128
        ),
        "the single job waits",
    )
    stand_in.release()
    assert call.result().result.artifact
    flood.cancel()
    assert stand_in.runs().index(single) <= 2


def test_overload_is_refused_and_our_client_backs_off(one_worker, stand_in, tmp_path):
    server = one_worker("--queue-size", "64KiB")
    connection = Connection(server.address)
    hog = connection.begin(tool_job("--hold", source=bytes(64 << 10)))
    stand_in.await_run()
    assert connection.begin(tool_job()).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert connection.run([tool_job()])[0].error.code == code("RESOURCE_EXHAUSTED")

    modules = inputs.write_modules(tmp_path / "in", 200)
    started = time.monotonic()
    client = begin("compile", *server.flags, *modules, "-o", tmp_path / "out")
    await_metric(server, "foldry_jobs_total", 10, outcome="overloaded")
    time.sleep(0.5)
    # A client that did not pause would be refused thousands of times a second.
    refusals = server.metric("foldry_jobs_total", outcome="overloaded")
    assert refusals < 600 + 10 * (time.monotonic() - started)
    stand_in.release()
    assert (client.communicate()[1], client.returncode) == ("", 0)
    assert len(contents(tmp_path / "out")) == 200
    assert hog.result().result.artifact


def test_too_many_calls_are_refused(one_worker, stand_in, shader, tmp_path):
    server = one_worker("--max-calls", 1)
    held = Connection(server.address).begin(tool_job("--hold"))
    stand_in.await_run()
    client = begin("compile", *server.flags, shader, "-o", tmp_path / "out.spv")
    await_metric(server, "foldry_refused_calls_total", 2, reason="overloaded")
    stand_in.release()
    assert (client.communicate()[1], client.returncode) == ("", 0)
    assert held.result().result.artifact


def test_memory_levels_off_under_100_stalled_readers(one_worker):
    server = one_worker()
    connection = Connection(server.address, ("grpc.http2.bdp_probe", 0))
    job = tool_job("--count=100000")
    size = len(connection.compile(job).artifact)
    before = server.resident_bytes()
    readers = [connection.batch() for _ in range(100)]
    for reader in readers:
        reader.send(jobs=[job] * 2000)
    await_metric(server, "foldry_open_calls", 100)

    def is_still():
        jobs = server.metric("foldry_jobs_total")
        time.sleep(0.3)
        return server.metric("foldry_jobs_total") == jobs > 100

    wait_until(is_still, "the server has stopped answering them")
    # They have asked for over 100 GB.
    assert server.metric("foldry_jobs_total") * size < 100 * (16 << 20)
    assert server.resident_bytes() - before < 200 << 20
    assert Connection(server.address).compile(pb.Job(source=inputs.module())).artifact
    for reader in readers:
        reader.cancel()
    wait_until(lambda: server.metric("foldry_queue_bytes") == 0, "their jobs are dropped")


def test_a_stalled_reader_is_cut_off(one_worker):
    server = one_worker("--stall-timeout", 0.2)
    reader = Connection(server.address).batch()
    reader.send(jobs=[tool_job("--count=100000")] * 2000)
    await_metric(server, "foldry_refused_calls_total", 1, reason="stalled")
    wait_until(lambda: server.metric("foldry_open_calls") == 0, "the call has ended")
    reader.cancel()


def test_a_frozen_client_does_not_keep_the_server_from_stopping(one_worker, stand_in, tmp_path):
    server = one_worker("--stall-timeout", 0.2)
    (tmp_path / "in").write_text("text")
    # A daemon would go on reading for it.
    env = {"FOLDRY_SERVER": server.address, "FOLDRY_NO_DAEMON": "1"}
    client = begin("spirv-opt", "--count=3000000", "--hold", tmp_path / "in", "-o", "-", env=env)
    try:
        stand_in.await_run()
        client.send_signal(signal.SIGSTOP)
        stand_in.release()
        await_metric(server, "foldry_refused_calls_total", 1, reason="stalled")
        assert server.stop() == 0
    finally:
        client.kill()
        client.communicate()


def test_sigterm_drains(one_worker, stand_in, shader, tmp_path):
    server = one_worker("--drain-timeout", 60)
    connection = Connection(server.address)
    idle = connection.batch()
    idle.send(jobs=[tool_job()])
    idle.receive()
    call = connection.begin(tool_job("--hold"))
    stand_in.await_run(2)
    (worker,) = server.workers()
    server.process.send_signal(signal.SIGTERM)

    check = connection.channel.unary_unary("/grpc.health.v1.Health/Check")
    wait_until(lambda: check(b"") == b"\x08\x02", "it reports NOT_SERVING")
    run = foldry("compile", *server.flags, shader, "-o", tmp_path / "out.spv", status=1)
    assert "stopping" in run.stderr
    stand_in.release()
    assert call.result().result.artifact == b"text"
    assert idle.call.code() == grpc.StatusCode.UNAVAILABLE
    assert server.process.wait(30) == 0
    assert not is_running(worker)
    idle.close()
