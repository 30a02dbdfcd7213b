"""The bound of --memory: the server, its workers and their tools together."""

import contextlib
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from foldry.v1 import service_pb2 as pb

from tests.e2e.harness import ROOT, begin, family_bytes, foldry, private_bytes, wait_until
from tests.e2e.inputs import module, padded_module
from tests.e2e.rpc import Connection, by_digest, code, tool_job

MIB = 1 << 20


@contextlib.contextmanager
def held_within_budget(server):
    """Weighs the server's processes from outside, all the while."""
    peak, stop = [0], threading.Event()

    def watch():
        while not stop.wait(0.005):
            peak[0] = max(peak[0], family_bytes(server.process.pid))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
    print(f"peak: {peak[0] / MIB:.0f} MiB")
    assert 0 < peak[0] <= server.metric("foldry_memory_budget_bytes")


@pytest.fixture
def small_server(start_server, stand_in):
    server = start_server("--memory", "512MiB", "--spirv-opt", stand_in.path)
    assert server.metric("foldry_memory_budget_bytes") == 512 * MIB
    return server


@pytest.mark.parametrize("call", ["unary", "batch"])
def test_large_uploads_that_come_unasked(small_server, call, shader, tmp_path):
    job = pb.Job(source=bytes(30 * MIB))
    requests = {"unary": pb.CompileRequest(job=job), "batch": pb.CompileBatchRequest(jobs=[job])}
    request = requests[call].SerializeToString()

    def upload():
        channel = Connection(small_server.address).channel
        try:
            if call == "unary":
                channel.unary_unary("/foldry.v1.CompilerService/Compile")(request, timeout=60)
            stream = channel.stream_stream("/foldry.v1.CompilerService/CompileBatch")
            (response,) = stream(iter([request]), timeout=60)
            return pb.CompileBatchResponse.FromString(response).results[0].error.code
        except grpc.RpcError as error:
            return error.code().value[0]

    with held_within_budget(small_server), ThreadPoolExecutor(24) as clients:
        uploads = [clients.submit(upload) for _ in range(24)]
        # The flood may end a small job's call too, and a newer gRPC refuses its connection.
        while not all(one.done() for one in uploads):
            foldry("compile", *small_server.flags, "--wait", 60, shader, "-o", tmp_path / "out.spv")
    codes = {one.result() for one in uploads}
    # The bytes are no module, and to hear that shows that an upload got through.
    assert codes - {code("RESOURCE_EXHAUSTED"), code("UNAVAILABLE")} == {code("INVALID_ARGUMENT")}


def test_our_clients_take_turns_with_large_uploads(small_server, tmp_path):
    paths = [tmp_path / f"{number}.spv" for number in range(16)]
    for number, path in enumerate(paths):
        with path.open("wb") as file:
            file.truncate(30 * MIB - number)
    with held_within_budget(small_server):
        clients = [begin("compile", *small_server.flags, p, "-o", f"{p}.out") for p in paths]
        for client in clients:
            assert "neither SPIR-V" in client.communicate()[1]
    # None had to send its source twice.
    sent = small_server.metric("foldry_source_bytes_total")
    assert sent == sum(path.stat().st_size for path in paths)
    wait_until(lambda: small_server.resident_bytes() < 96 * MIB, "the server has given it all back")


def test_a_client_that_does_not_send_loses_its_turns(start_server):
    server = start_server("--memory", "512MiB")
    silent = Connection(server.address).batch()
    silent.send(jobs=[by_digest(bytes([n]), source_size=10 * MIB) for n in range(200)])
    assert silent.receive().missing_sources
    other, source = Connection(server.address).batch(), padded_module(2 * MIB)
    other.send(jobs=[by_digest(source, source_size=len(source))])
    assert other.receive().missing_sources
    other.send(sources=[source])
    assert next(other.finish()).artifact
    assert server.events("upload_overdue")
    silent.close()
    assert not any(response.missing_sources for response in silent.call)


def test_one_upload_under_many_paths(start_server):
    server, header = start_server("--memory", "512MiB", "-j", 4), b" " * (2 * MIB)
    digest = hashlib.sha256(header).digest()
    files = [pb.ToolFile(path=b"%d.h" % n, digest=digest) for n in range(100)]
    tasks = [pb.ToolTask(tool="glslc", arguments=[b"%d.comp" % n], files=files) for n in range(4)]
    with held_within_budget(server):
        batch = Connection(server.address).batch()
        batch.send(sources=[header], jobs=[pb.Job(tool=task) for task in tasks])
        assert [result.error.code for result in batch.finish()] == [code("OUT_OF_RANGE")] * 4


def test_waiting_jobs_keep_few_evicted_sources(start_server, stand_in):
    flags = "--memory", "512MiB", "--max-source-size", "8MiB", "--spirv-opt", stand_in.path
    server = start_server(*flags, "-j", 1)
    connection, waiting = Connection(server.address), Connection(server.address).batch()
    held = connection.begin(tool_job("--hold"))
    stand_in.await_run()
    with held_within_budget(server):
        for number in range(100):
            source = bytes([number]) * (6 * MIB)
            upload = connection.begin(pb.Job(source=source))
            wait_until(lambda: server.metric("foldry_queue_bytes") > 6 * MIB, "it has come")
            waiting.send(jobs=[by_digest(source, options={"strip_debug": True})])
            upload.cancel()
            wait_until(lambda: server.metric("foldry_queue_bytes") < 6 * MIB, "it has left")
    assert waiting.receive().missing_sources
    waiting.cancel()
    held.cancel()


def test_a_paused_client_pins_few_results_and_gets_them_all(small_server):
    count, size = 96, 8 * MIB
    paused = Connection(small_server.address, ("grpc.http2.bdp_probe", 0)).batch()
    with held_within_budget(small_server):
        paused.send(jobs=[tool_job(f"--bytes={size + n}", id=n) for n in range(count)])
        wait_until(lambda: small_server.metric("foldry_jobs_total") >= count, "all have run")
        assert size <= small_server.metric("foldry_unsent_bytes") <= 3 * size
        assert Connection(small_server.address).compile(pb.Job(source=module())).artifact
        sizes = {result.id: len(result.artifact) for result in paused.finish()}
    assert sizes == {n: size + n for n in range(count)}
    wait_until(lambda: small_server.metric("foldry_unsent_bytes") == 0, "nothing is held")


def test_large_results_come_from_the_disk_a_few_at_a_time(start_server, stand_in, tmp_path):
    flags = "--memory", "640MiB", "--spirv-opt", stand_in.path, "--cache-dir", tmp_path / "cache"
    server = start_server(*flags)
    jobs = [tool_job(f"--bytes={20 * MIB + n}") for n in range(40)]
    for job in jobs:
        Connection(server.address).run([job])
    server.restart()
    with held_within_budget(server):
        batch = Connection(server.address).batch()
        batch.send(jobs=jobs)
        assert sum(len(result.artifact) >= 20 * MIB for result in batch.finish()) == len(jobs)
    assert server.metric("foldry_cache_lookups_total", tier="disk", result="hit") > 16


def test_paused_clients_that_fill_the_room_are_cut_off(small_server, shader, tmp_path):
    readers = [Connection(small_server.address, ("grpc.http2.bdp_probe", 0)) for _ in range(40)]
    with held_within_budget(small_server):
        batches = [reader.batch() for reader in readers]
        for number, batch in enumerate(batches):
            batch.send(jobs=[tool_job(f"--bytes={16 * MIB + number}")])
        wait_until(lambda: small_server.compiles() == len(batches), "all have run")
        # A small result has room at once, and a large one when they have been cut off.
        assert Connection(small_server.address).compile(pb.Job(source=module())).artifact
        env = {"FOLDRY_SERVER": small_server.address, "FOLDRY_NO_FALLBACK": "1"}
        foldry("spirv-opt", f"--bytes={8 * MIB}", shader, "-o", tmp_path / "out", env=env)
    assert small_server.metric("foldry_refused_calls_total", reason="stalled") > 0
    for batch in batches:
        batch.cancel()


def test_tools_that_need_more_than_their_share_take_turns(start_server, stand_in):
    server = start_server("--memory", "1GiB", "-j", 6, "--spirv-opt", stand_in.path)
    with held_within_budget(server):
        jobs = [tool_job(f"--hog={220 + n}") for n in range(6)]
        assert [r.artifact for r in Connection(server.address).run(jobs)] == [b"text"] * 6


def test_a_worker_and_its_tools_share_one_limit(small_server):
    limit = int(small_server.events("memory")[0]["job_memory"]) // MIB
    # Each of the three would pass by itself.
    (result,) = Connection(small_server.address).run([tool_job(*[f"--hog={limit // 2}"] * 3)])
    assert result.error.code == code("OUT_OF_RANGE")
    assert "--memory" in result.error.message


def test_an_idle_worker_keeps_at_most_64_mib(start_server, tmp_path):
    server = start_server("-j", 1)
    (tmp_path / "large.spv").write_bytes(padded_module(40 * MIB))
    foldry("compile", *server.flags, tmp_path / "large.spv", "-o", tmp_path / "out.spv")
    wait_until(
        lambda: (pids := server.workers()) and private_bytes(pids[0]) <= 64 * MIB, "it has shrunk"
    )
    assert server.metric("foldry_worker_restarts_total") == 0


def test_the_least_budget_runs_a_shader_compiler(start_server, tmp_path):
    server = start_server("--memory", "240MiB", "-j", 1)
    env = {"FOLDRY_SERVER": server.address, "FOLDRY_NO_FALLBACK": "1"}
    foldry("glslc", "-O", ROOT / "examples/reduce.comp", "-o", tmp_path / "out.spv", env=env)
    assert server.metric("foldry_jobs_total", outcome="ok") == 1


def test_a_budget_that_cannot_be_kept_is_refused():
    run = foldry("serve", "--listen", "127.0.0.1:0", "--memory", "64MiB", status=1)
    assert "--memory of 67108864 bytes is too little" in run.stderr


@pytest.mark.parametrize("size", ["900MiB", "512MiB"], ids=["another", "the default"])
def test_the_log_names_the_sizes_that_were_cut(start_server, size):
    server = start_server("--memory", "1GiB", "--memory-cache-size", size)
    (event,) = server.events("memory")
    assert (event["level"], event["cut_to_fit"]) == ("warning", "--memory-cache-size")
