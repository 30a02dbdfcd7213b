"""A busy worker gets several jobs at once. Whatever befalls one, each gets its own result."""

import sys

import pytest
from foldry.v1 import service_pb2 as pb

from tests.e2e.harness import FOLDRY, wait_until
from tests.e2e.inputs import module
from tests.e2e.rpc import Connection, code
from tests.support import khronos

COUNT = 40
# In the middle of the first group, which follows job 0.
MARKED = 4

# Stands before a real worker. It holds job 0 until the file `go` exists, and runs `fault` at the
# marked module. The file `grouped` says that further requests were waiting then.
RELAY = """#!{python}
import mmap, os, select, socket, struct, subprocess, sys, time
from pathlib import Path
folder = Path({folder!r})
def await_file(name):
    while not (folder / name).exists(): time.sleep(0.01)
def read(end, size):
    return end.recv(size, socket.MSG_WAITALL) if size else b""
def read_reply():
    header = read(worker, 24)
    is_in_mailbox, size = struct.unpack("=6xH8xQ", header)
    return header + read(worker, 0 if is_in_mailbox else size)
def await_notice(mailbox, number):
    while struct.unpack_from("=Q", mailboxes, 8 * SIZE + 16 * mailbox) != (number,):
        time.sleep(0.001)
SIZE = 160 << 10
mailboxes = mmap.mmap(4, 0)
pool, (worker, its_end) = socket.socket(fileno=0), socket.socketpair()
pool.setblocking(True)
subprocess.Popen([{real!r}, sys.argv[1]], stdin=its_end, pass_fds=[4])
while header := read(pool, 40):
    mailbox, number, is_followed, *sizes = struct.unpack("=7xBQIIQQ", header)
    request = mailboxes[mailbox * SIZE :][: sum(sizes)]
    await_file("go")
    if request.endswith({marked!r}):
        if select.select([pool], [], [], 0.2)[0]: (folder / "grouped").touch()
        {fault}
    worker.sendall(header)
    await_notice(mailbox, number) if is_followed else pool.sendall(reply := read_reply())
"""


UNROLLED = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(constant_id = 0) const uint TRIPS = 1;
layout(binding = 0) buffer Data { float values[]; };
void main() {
  [[unroll]] for (uint i = 0; i < TRIPS; ++i) {
    values[i] = sin(values[i + 1]) * cos(values[i + 2]) + exp(values[i + 3]) * tan(values[i + 4]);
  }
}
"""

# The first drops the request but has the worker read its source, which later requests may rely on.
SLIPS = [
    "worker.sendall(header[:16] + bytes(4) + header[20:]); read_reply(); continue",
    "pool.sendall(reply)",
]


@pytest.fixture
def expected(server):
    """Each job's artifact, from a worker that has nothing else to do."""
    connection = Connection(server.address)
    artifacts = [connection.compile(pb.Job(source=module(n))).artifact for n in range(COUNT)]
    assert len(set(artifacts)) == COUNT
    return artifacts


@pytest.fixture
def queue_jobs(start_server, tmp_path):
    """Returns a server with one worker, and the calls that it has just begun to work through."""

    def queue(fault, *flags):
        relay = tmp_path / "relay"
        real = str(FOLDRY.with_name("foldry-worker"))
        names = {"python": sys.executable, "folder": str(tmp_path), "real": real}
        relay.write_text(RELAY.format(marked=module(MARKED), fault=fault, **names))
        relay.chmod(0o755)
        server = start_server("--worker-program", relay, "-j", 1, *flags)
        connection = Connection(server.address)
        calls = []
        for number in range(COUNT):
            calls.append(connection.begin(pb.Job(source=module(number))))
            wait_until(lambda: has_queued(server, len(calls) - 1), "the job waits")
        (tmp_path / "go").touch()
        wait_until((tmp_path / "grouped").exists, "the marked job has come in a group")
        return server, calls

    return queue


def has_queued(server, count):
    metrics = server.metrics()
    return (metrics["foldry_busy_workers"], metrics["foldry_queue_depth"]) == (1, count)


def assert_others_are_right(calls, expected, *lost):
    for number, call in enumerate(calls):
        if number not in lost:
            assert call.result().result.artifact == expected[number], number


@pytest.mark.parametrize(
    ("fault", "flags", "error", "reason", "restarts"),
    [
        ("os._exit(1)", [], "INTERNAL", "crash", 2),
        ("os._exit(86)", [], "OUT_OF_RANGE", "memory", 1),
        ("await_file('never')", ["--job-timeout", 5], "DEADLINE_EXCEEDED", "timeout", 1),
    ],
    ids=["crash", "memory", "timeout"],
)
def test_a_fault_fails_only_its_job(queue_jobs, expected, fault, flags, error, reason, restarts):
    server, calls = queue_jobs(fault, *flags)
    assert_others_are_right(calls, expected, MARKED)
    assert calls[MARKED].code().value[0] == code(error)
    assert server.metric("foldry_worker_restarts_total") == restarts
    assert server.metric("foldry_worker_restarts_total", reason=reason) == restarts


@pytest.mark.parametrize(
    "fault",
    ["if not (folder / 'once').exists(): (folder / 'once').touch(); " + slip for slip in SLIPS],
    ids=["a reply too few", "a reply too many"],
)
def test_a_reply_out_of_turn_is_no_other_jobs_result(queue_jobs, expected, fault):
    server, calls = queue_jobs(fault)
    assert_others_are_right(calls, expected)
    assert server.metric("foldry_worker_restarts_total", reason="crash") == 1


def test_the_jobs_before_a_slow_one_do_not_wait_for_it(queue_jobs, expected, tmp_path):
    _, calls = queue_jobs("await_file('resume')")
    assert_others_are_right(calls[:MARKED], expected)
    assert not calls[MARKED].done()
    (tmp_path / "resume").touch()
    assert_others_are_right(calls, expected)


def test_a_jobs_duration_is_not_the_wait_for_its_group(queue_jobs):
    server, calls = queue_jobs("time.sleep(0.5)")
    times = [time for call in calls for time in call.result().result.pass_times]
    worked = sum(time.nanoseconds for time in times) / 1e9
    assert server.metric("foldry_compile_duration_seconds_sum") == pytest.approx(worked)


def test_replies_too_large_for_a_mailbox_keep_their_turns(start_server):
    source = khronos.compile_glsl(UNROLLED)
    counts = [1000 - number if number % 3 == 0 else number for number in range(1, COUNT)]
    options = [{"optimize": "OPTIMIZE_SPEED", "spec": {"TRIPS": str(count)}} for count in counts]
    jobs = [pb.Job(source=source, options=each) for each in options]
    results = Connection(start_server("-j", 1).address).run(jobs)
    alone = Connection(start_server("-j", 1).address)
    assert [r.artifact for r in results] == [alone.compile(job).artifact for job in jobs]
    assert {len(result.artifact) > 160 << 10 for result in results} == {False, True}


@pytest.mark.parametrize("cancelled", [MARKED, MARKED + 1], ids=["running", "sent ahead"])
def test_the_reply_to_a_cancelled_job_answers_no_other(queue_jobs, expected, tmp_path, cancelled):
    server, calls = queue_jobs("await_file('resume')")
    calls[cancelled].cancel()
    wait_until(lambda: server.metric("foldry_jobs_total", outcome="cancelled"), "it has left")
    (tmp_path / "resume").touch()
    assert_others_are_right(calls, expected, cancelled)


def test_variants_in_groups_are_their_own_and_read_once(start_server):
    def job(number, tile):
        return pb.Job(source=module(number), options={"spec": {"TILE": str(tile)}})

    jobs = [job(number, tile) for number in range(10) for tile in range(3, 23)]
    results = Connection(start_server("-j", 1).address).run(jobs)
    alone = Connection(start_server("-j", 1).address)
    assert [r.artifact for r in results] == [alone.compile(job).artifact for job in jobs]
    passes = [getattr(time, "pass") for result in results for time in result.pass_times]
    assert passes.count("read") == 10
