"""Workers that die, hang, grow or lie."""

import os
import signal

import pytest
from foldry.v1 import service_pb2 as pb

from tests.e2e import inputs
from tests.e2e.harness import FOLDRY, foldry, is_running, wait_until
from tests.e2e.inputs import module
from tests.e2e.rpc import Connection, code, tool_job


def test_a_killed_worker_is_replaced(server):
    killed = wait_until(lambda: len(pids := server.workers()) == 2 and pids, "both run")
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: len(set(server.workers()) - set(killed)) == 2, "both are replaced")
    assert Connection(server.address).compile(pb.Job(source=module())).artifact
    assert server.metric("foldry_worker_restarts_total", reason="crash") == 2


def test_a_crash_is_retried_once_and_not_cached(start_server, stand_in):
    server = start_server("--spirv-opt", stand_in.path)
    connection = Connection(server.address)
    fatal, flaky, good = connection.run([tool_job("--crash"), tool_job("--crash-once"), tool_job()])
    assert fatal.error.code == code("INTERNAL")
    assert flaky.artifact == good.artifact == b"text"
    assert stand_in.runs().count("--crash") == 2
    connection.run([tool_job("--crash")])
    assert stand_in.runs().count("--crash") == 4


def test_a_job_past_its_time_fails_and_is_not_cached(start_server, stand_in):
    server = start_server("--spirv-opt", stand_in.path, "--job-timeout", 2)
    connection = Connection(server.address)
    slow, good = connection.run([tool_job("--hold"), pb.Job(source=module())])
    assert (slow.error.code, good.error.code) == (code("DEADLINE_EXCEEDED"), 0)
    assert "2 s" in slow.error.message
    tool = stand_in.await_run()
    wait_until(lambda: not is_running(tool), "the tool has ended")
    stand_in.release()
    assert connection.compile(tool_job("--hold")).tier == pb.TIER_COMPILED


def test_a_job_past_its_memory_fails_alone(shader, tmp_path):
    (tmp_path / "large.spv").write_bytes(module() + bytes(40 << 20))
    jobs = "large.spv", shader, "-o", "out/"
    run = foldry("compile", *jobs, "-j", 1, "--job-memory", "32MiB", cwd=tmp_path, status=1)
    assert "large.spv: the job passed the limit of 33554432 bytes of memory" in run.stderr
    assert os.listdir(tmp_path / "out") == ["shader.spv"]


@pytest.mark.parametrize(
    "fault",
    [
        'os.write(0, struct.pack("=IiQQ", magic, 0, number, 4) + b"\\x1a\\x02"); sys.exit()',
        'os.write(0, struct.pack("=IiQQ", magic, 0, number + 1, 4) + b"\\x1a\\x02ok")',
        'os.write(0, b"this is not a reply at all")',
    ],
    ids=["half", "another id", "noise"],
)
def test_a_broken_reply_is_not_a_result(start_server, tmp_path, fault):
    broken = tmp_path / "broken"
    broken.touch()
    script = inputs.ACCEPTING_WORKER.splitlines()
    real = str(FOLDRY.with_name("foldry-worker"))
    script.insert(2, f"if not os.path.exists({str(broken)!r}): os.execv({real!r}, sys.argv)")
    worker = tmp_path / "worker"
    worker.write_text("\n".join([*script[:-1], f"    {fault}"]))
    worker.chmod(0o755)
    connection = Connection(start_server("--worker-program", worker, "-j", 1).address)
    (result,) = connection.run([pb.Job(source=module())])
    assert (result.error.code, result.artifact) == (code("INTERNAL"), b"")
    broken.unlink()
    assert connection.compile(pb.Job(source=module())).tier == pb.TIER_COMPILED


def test_nothing_outlives_a_killed_server(start_server, stand_in):
    server = start_server("--spirv-opt", stand_in.path)
    call = Connection(server.address).begin(tool_job("--hold"))
    pids = [stand_in.await_run(), *server.workers()]
    server.stop(signal.SIGKILL)
    assert call.code().name == "UNAVAILABLE"
    wait_until(lambda: not any(map(is_running, pids)), "its workers and their tool have ended")
