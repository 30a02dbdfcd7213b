"""Cache hits, beside a bare gRPC server that returns the same bytes."""

import contextlib
import hashlib
import os
import statistics
import struct
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import grpc
from foldry.v1 import service_pb2 as rpc

from tests.bench import corpus
from tests.bench.batches import serving
from tests.bench.measure import Figure, duration, json_from, on_cores, program, seconds_of
from tests.e2e import harness, inputs

SERVICE = "/foldry.v1.CompilerService"
PROCESS_RUNS = 300

# A request, then its replies.
Exchange = Sequence[bytes]


def _job(module: Path, number: int = 0) -> rpc.Job:
    return rpc.Job(id=number, source_digest=hashlib.sha256(module.read_bytes()).digest())


def _unary_hit(channel: grpc.Channel, job: rpc.Job) -> Exchange:
    request = rpc.CompileRequest(job=job).SerializeToString()
    reply = channel.unary_unary(f"{SERVICE}/Compile", bytes, bytes)(request)
    assert rpc.CompileResponse.FromString(reply).result.tier == rpc.TIER_MEMORY
    return request, reply


def _streamed_hits(channel: grpc.Channel, jobs: Sequence[rpc.Job]) -> Exchange:
    request = rpc.CompileBatchRequest(jobs=jobs).SerializeToString()
    replies = list(channel.stream_stream(f"{SERVICE}/CompileBatch", bytes, bytes)(iter([request])))
    tiers = [
        r.tier for reply in replies for r in rpc.CompileBatchResponse.FromString(reply).results
    ]
    assert tiers == [rpc.TIER_MEMORY] * len(jobs)
    return request, *replies


@contextlib.contextmanager
def _bare_server(mode: str, recording: Path, exchanges: Sequence[Exchange]) -> Iterator[str]:
    with recording.open("wb") as file:
        for messages in exchanges:
            file.write(struct.pack("<I", len(messages)))
            file.writelines(struct.pack("<I", len(message)) + message for message in messages)
    command = [str(program("bare_server")), mode, str(recording)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def _process_seconds(words: Sequence[object], environment: dict[str, str]) -> float:
    """Without subprocess, whose own time would flatter the ratio."""
    command = [str(word) for word in words]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]

    def run() -> None:
        pid = os.posix_spawn(command[0], command, environment, file_actions=quiet)
        assert os.waitpid(pid, 0)[1] == 0, command

    return seconds_of(run)


def _start_beside_empty(scratch: Path) -> Figure:
    def seconds(cache: Path) -> float:
        start = time.perf_counter()
        with serving(scratch, "--cache-dir", cache, "--cache-size", "1MiB") as server:
            harness.foldry("compile", "-o", scratch, *server.flags, module)
            return time.perf_counter() - start

    module = corpus.usual_module()
    empty = statistics.median(seconds(scratch / f"cache-{n}") for n in range(3))
    with serving(scratch, "--cache-dir", scratch / "full"):
        pass
    inputs.add_a_million_entries(scratch / "full")
    full = seconds(scratch / "full")
    detail = f"{duration(full)} from start to first result, beside {duration(empty)} when empty"
    return Figure("Start with a million entries over quota", full / empty, detail)


def hits(scratch: Path) -> Iterator[Figure]:
    modules, recording, client = corpus.modules(), scratch / "recording", program("bare_client")
    jobs = [_job(module, number) for number, module in enumerate(modules)]
    with (
        on_cores(2),
        serving(scratch, "--workers", 2) as server,
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        harness.foldry("compile", "-o", scratch, *server.flags, *modules)

        with _bare_server("unary", recording, [_unary_hit(channel, job) for job in jobs]) as peer:
            ours, bare = json_from(client, "unary", recording, "8", server.address, peer)
        detail = f"{duration(ours)} beside the bare call's {duration(bare)}"
        yield Figure("Time of a memory hit", ours / bare, detail, at_most=1.5)

        with _bare_server("stream", recording, [_streamed_hits(channel, jobs)]) as peer:
            ours, bare = json_from(client, "stream", recording, "61", server.address, peer)
        detail = (
            f"{len(jobs) / ours:,.0f} a second beside the bare stream's {len(jobs) / bare:,.0f}"
        )
        yield Figure("Rate of streamed hits", bare / ours, detail, at_least=0.7)

        module = corpus.usual_module()
        flags = ["--skip-validation", *corpus.PEER_PASSES]
        command = [harness.FOLDRY, "spirv-opt", *flags, module, "-o", scratch / "optimised.spv"]
        settings = {"FOLDRY_SERVER": server.address, "FOLDRY_CACHE_DIR": str(scratch / "client")}
        environment = harness.environment(settings)
        _process_seconds(command, environment)
        job = _job(module)
        job.spirv_opt.arguments.extend(flags)
        with _bare_server("unary", recording, [_unary_hit(channel, job)]) as peer:
            one_call = [client, "unary", recording, "1", peer]
            runs = [
                [_process_seconds(side, environment) for side in (command, one_call)]
                for _ in range(PROCESS_RUNS)
            ]
        harness.foldry("daemon", "stop", env=settings)
        ours, bare = map(statistics.median, zip(*runs, strict=True))
        detail = f"{duration(ours)} beside a bare static client's {duration(bare)}"
        yield Figure("Time of a `foldry spirv-opt` hit", ours / bare, detail, at_most=1.3)

    yield _start_beside_empty(scratch)
