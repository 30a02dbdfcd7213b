"""Workers that die, hang, grow or lie."""

import os
import resource
import signal
from pathlib import Path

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
        'os.write(0, struct.pack("=IHHQQ", magic, 0, 1, number, 900_000))',
        'os.ftruncate(4, 0); os.write(0, struct.pack("=IHHQQ", magic, 0, 1, number, 9000))',
    ],
    ids=["half", "another id", "noise", "past its mailbox", "in a mailbox that it cut"],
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


def with_text(size):
    """A module with an OpSourceExtension of that many bytes, and the text, which a result keeps."""
    text = (b"%d " % size * size)[: size - 1] + b"\0"
    name = (4 << 16 | 5).to_bytes(4, "little")
    extension = ((size // 4 + 1) << 16 | 4).to_bytes(4, "little") + text
    return module().replace(name, extension + name, 1), text


@pytest.mark.parametrize("file_limit", [resource.RLIM_INFINITY, 1 << 20], ids=["shared", "none"])
def test_modules_about_the_size_of_a_mailbox_come_back_whole(tmp_path, file_limit):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))

    # Among them are requests and replies that just fit, and that just do not.
    mailbox = 160 << 10
    sizes = [*range(1000, 130_000, 4000), *range(mailbox - 2 * len(module()), mailbox, 24), 250_000]
    (tmp_path / "in").mkdir()
    for size in sizes:
        (tmp_path / f"in/{size}.spv").write_bytes(with_text(size)[0])
    foldry(
        "compile", "--no-cache", "-j", 1, "in", "-o", "out/", cwd=tmp_path, preexec_fn=limit_files
    )
    outputs = [(tmp_path / f"out/{size}.spv").read_bytes() for size in sizes]
    assert all(with_text(size)[1] in output for size, output in zip(sizes, outputs, strict=True))
    assert len({len(output) - size for size, output in zip(sizes, outputs, strict=True)}) == 1


@pytest.mark.parametrize("given", ["", "glibc.malloc.hugetlb=0"])
def test_only_the_server_asks_for_huge_pages(start_server, given):
    def variables(pid):
        return Path(f"/proc/{pid}/environ").read_text(errors="replace").split("\0")

    server = start_server(env={"GLIBC_TUNABLES": given})
    assert Connection(server.address).compile(pb.Job(source=module())).artifact
    # Some versions of glibc cut the list at its colons. A last colon would leave an empty part.
    own = ":".join(variables(server.process.pid)).removesuffix(":") + ":"
    assert f"GLIBC_TUNABLES=glibc.malloc.hugetlb=1:{given}" in own
    assert "hugetlb=1::" not in own
    passed_on = [text for text in variables(server.workers()[0]) if "GLIBC_TUNABLES" in text]
    assert passed_on == ([f"GLIBC_TUNABLES={given}"] if given else [])


def test_a_worker_without_its_mailboxes_says_so(shader, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f'#!/bin/bash\nexec {FOLDRY.with_name("foldry-worker")} "$@" 4<&-\n')
    wrapper.chmod(0o755)
    run = foldry(
        "compile", shader, "-o", tmp_path / "out.spv", "--worker-program", wrapper, status=1
    )
    assert "a --worker-program must pass that on" in run.stderr


def test_nothing_outlives_a_killed_server(start_server, stand_in):
    server = start_server("--spirv-opt", stand_in.path)
    call = Connection(server.address).begin(tool_job("--hold"))
    pids = [stand_in.await_run(), *server.workers()]
    server.stop(signal.SIGKILL)
    assert call.code().name == "UNAVAILABLE"
    wait_until(lambda: not any(map(is_running, pids)), "its workers and their tool have ended")
