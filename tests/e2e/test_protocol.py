"""What service.proto promises, as a stock client sees it."""

import hashlib
import signal

import grpc
import pytest
from foldry.v1 import service_pb2 as pb
from foldry.v1.options_pb2 import Options

from tests.e2e import inputs
from tests.e2e.harness import contents, foldry, tiers
from tests.e2e.inputs import module
from tests.e2e.rpc import SERVICE, Connection, by_digest, code, tool_job
from tests.support import commands


def failure(call, *arguments, **keywords):
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **keywords)
    return caught.value.code().name, caught.value.details()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_miss_a_hit_and_a_hit_after_a_restart(server, shader, tmp_path, how):
    job = *server.flags, shader, "-o"
    assert tiers(*job, tmp_path / "a.spv") + tiers(*job, tmp_path / "b.spv") == [
        "compiled",
        "memory",
    ]
    assert server.stop(how) == 0
    server.start()
    assert tiers(*job, tmp_path / "c.spv") == ["disk"]
    assert server.compiles() == 0
    assert len({(tmp_path / f"{name}.spv").read_bytes() for name in "abc"}) == 1


def test_a_warm_build_uploads_nothing(server, tmp_path):
    modules = inputs.write_modules(tmp_path / "in", 300)
    foldry("compile", *server.flags, *modules, "--spec", "TILE=1,2", "-o", tmp_path / "cold")
    assert server.metric("foldry_source_bytes_total") == 300 * len(module())
    server.restart()
    foldry("compile", *server.flags, *modules, "--spec", "TILE=1,2", "-o", tmp_path / "cold")
    assert server.metric("foldry_source_bytes_total") == server.compiles() == 0
    foldry("compile", *modules, "--spec", "TILE=1,2", "-o", tmp_path / "local")
    served, local = contents(tmp_path / "cold"), contents(tmp_path / "local")
    assert [name for name in local if served[name] != local[name]] == ["manifest.json"]


def test_a_long_batch_that_is_partly_warm_and_written_on_several_threads(server, tmp_path):
    modules = inputs.write_modules(tmp_path / "in", 1500)
    foldry("compile", *modules, "-o", tmp_path / "local")
    # The client stops hashing in the cold stretches, and so sends some sources that are hits.
    foldry("compile", *server.flags, *modules[1200:1300], "-o", tmp_path / "first")
    found = tiers(*server.flags, "-j", 16, *modules, "-o", tmp_path / "served")
    assert (found.count("memory"), found.count("compiled")) == (100, 1400)
    assert contents(tmp_path / "served") == contents(tmp_path / "local")


def test_the_server_hashes_what_it_receives(server):
    batch = Connection(server.address).batch()
    batch.send(jobs=[by_digest(module(1), id=7)])
    assert batch.receive().missing_sources == [hashlib.sha256(module(1)).digest()]
    batch.send(sources=[module(2)])
    (result,) = batch.finish()
    assert (result.id, result.error.code) == (7, code("NOT_FOUND"))
    assert server.compiles() == 0


def test_sources_serve_the_jobs_of_their_message(server):
    batch = Connection(server.address).batch()
    batch.send(sources=[module()], jobs=[by_digest(module())])
    (result,) = batch.finish()
    assert result.tier == pb.TIER_COMPILED
    assert result.signature.entry_points[0].name == "main"
    assert result.pass_times


def test_unary_digests_first(server):
    connection = Connection(server.address)
    assert failure(connection.compile, by_digest(module()))[0] == "NOT_FOUND"
    compiled = connection.compile(pb.Job(source=module()))
    assert connection.compile(by_digest(module())).artifact == compiled.artifact
    # The source is kept for further variants, but not for other namespaces.
    assert connection.compile(by_digest(module(), options=Options(spec={"TILE": "9"}))).artifact
    assert failure(connection.compile, by_digest(module(), cache_namespace="b"))[0] == "NOT_FOUND"


def test_each_failure_is_its_own_jobs(server):
    newer = Options.FromString(b"\xf8\x3f\x01")
    jobs = {
        "OK": [pb.Job(source=module())],
        "INVALID_ARGUMENT": [
            pb.Job(),
            pb.Job(source=b"\xff\xfe\xfd"),
            pb.Job(source_digest=b"abc"),
            pb.Job(source=module(), cache_namespace="n" * 257),
            pb.Job(source=module(), options=Options(then=["-o", "elsewhere"])),
        ],
        "OUT_OF_RANGE": [
            by_digest(b"", source_size=(64 << 20) + 1),
            pb.Job(source=module(), options=Options(entry="e" * (2 << 20))),
        ],
        "UNIMPLEMENTED": [
            pb.Job(source=module(), options=newer),
            pb.Job(source=module(), options=Options(emit=99)),
        ],
    }
    results = Connection(server.address).run(job for group in jobs.values() for job in group)
    assert [r.error.code for r in results] == [code(name) for name in jobs for _ in jobs[name]]
    assert server.metric("foldry_jobs_total", outcome="invalid") == 5


def test_a_malformed_message_ends_only_its_call(server):
    connection = Connection(server.address)
    unary = connection.channel.unary_unary(SERVICE + "Compile")
    stream = connection.channel.stream_stream(SERVICE + "CompileBatch")
    assert failure(unary, b"\x0a\x7f")[0] == "INVALID_ARGUMENT"
    assert failure(list, stream(iter([b"\x12\x7f"])))[0] == "INVALID_ARGUMENT"
    assert connection.compile(pb.Job(source=module())).artifact


def test_limits_are_named(start_server, tmp_path):
    server = start_server("--max-jobs", 3, "--max-source-size", "1KiB")
    name, message = failure(Connection(server.address).run, [pb.Job(source=b"x")] * 4)
    assert (name, "limit of 3 jobs" in message) == ("OUT_OF_RANGE", True)
    (tmp_path / "big.spv").write_bytes(bytes(8 << 20))
    run = foldry("compile", *server.flags, "big.spv", "-o", "out.spv", cwd=tmp_path, status=1)
    assert "limit of 1024" in run.stderr
    assert server.metric("foldry_source_bytes_total") == 0


def test_our_client_splits_a_batch_past_the_limit(start_server, tmp_path):
    server = start_server("--max-jobs", 7)
    modules = inputs.write_modules(tmp_path / "in", 100)
    assert len(tiers(*server.flags, *modules, "-o", tmp_path / "out")) == 100
    assert len(contents(tmp_path / "out")) == 100


def test_a_large_result_reaches_a_client_with_default_settings(start_server, stand_in, tmp_path):
    server = start_server("--spirv-opt", stand_in.path)
    expected = "".join(f"{n}\n" for n in range(1, 1_500_001)).encode()
    assert len(expected) > 2 * (4 << 20)
    connection = Connection(server.address)
    large, small = connection.run([tool_job("--count=1500000"), tool_job()])
    assert (large.artifact, small.artifact) == (expected, b"text")

    name, message = failure(connection.compile, tool_job("--count=1500000"))
    assert (name, "CompileBatch" in message) == ("OUT_OF_RANGE", True)
    roomy = Connection(server.address, ("grpc.max_receive_message_length", 1 << 30))
    assert (
        roomy.compile(tool_job("--count=1500000"), max_response_bytes=1 << 30).artifact == expected
    )

    (tmp_path / "in").write_bytes(expected)
    env = {"FOLDRY_SERVER": server.address, "FOLDRY_NO_FALLBACK": "1"}
    foldry("spirv-opt", tmp_path / "in", "-o", tmp_path / "out", env=env)
    assert (tmp_path / "out").read_bytes() == expected


def test_health_and_reflection(server):
    channel = Connection(server.address).channel
    check = channel.unary_unary("/grpc.health.v1.Health/Check")
    serving = b"\x08\x01"
    assert check(b"") == check(b"\x0a\x19foldry.v1.CompilerService") == serving
    assert failure(check, b"\x0a\x01x")[0] == "NOT_FOUND"
    reflect = channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    list_services, file_containing = b"\x3a\x00", b"\x22\x19foldry.v1.CompilerService"
    services, descriptors = reflect(iter([list_services, file_containing]))
    assert b"foldry.v1.CompilerService" in services
    assert b"CompileBatchRequest" in descriptors


def test_grpcurl_describes_and_calls_health_through_reflection_v1(server):
    def grpcurl(*words, flags=()):
        return commands.run("grpcurl", "-plaintext", *flags, server.address, *words).stdout

    v1 = "grpc.reflection.v1.ServerReflection"
    assert {"grpc.health.v1.Health", v1} < set(grpcurl("list").split())
    assert "rpc Watch" in grpcurl("describe")
    assert "SERVING" in grpcurl("grpc.health.v1.Health/Check")
    request = (
        "-d",
        '{"file_containing_symbol": "grpc.health.v1.Health.Watch"} {"file_by_filename": "x"}',
    )
    answers = grpcurl(f"{v1}/ServerReflectionInfo", flags=request)
    assert ("file_descriptor_proto" in answers, '"error_code": 5' in answers) == (True, True)


def test_an_unknown_method_is_unimplemented(server):
    unknown = Connection(server.address).channel.unary_unary(SERVICE + "Upload")
    assert failure(unknown, b"")[0] == "UNIMPLEMENTED"


def test_a_health_watch_sees_the_server_stop(server):
    watch = Connection(server.address).channel.unary_stream("/grpc.health.v1.Health/Watch")
    ours, unknown = watch(b""), watch(b"\x0a\x01x")
    assert (next(ours), next(unknown)) == (b"\x08\x01", b"\x08\x03")
    assert server.stop() == 0
    assert next(ours) == b"\x08\x02"


def test_stats_without_a_server_describe_the_folder(shader, private_cache, tmp_path):
    foldry("compile", shader, "--spec", "TILE=1,2,3", "-o", tmp_path / "out")
    assert f"{private_cache} has 3 entries" in foldry("stats").stdout


def test_stats_and_metrics_count_the_same_jobs(server, shader, tmp_path):
    for _ in range(4):
        foldry("compile", *server.flags, shader, "-o", tmp_path / "out.spv")
    text = foldry("stats", *server.flags).stdout
    rows = [line.split() for line in text.splitlines()]
    assert any(row[:4] == ["memory", "75.0%", "3", "1"] for row in rows)
    assert "4, 1 compiled, 0 failed" in text
    assert foldry("--version").stdout.split()[1] in text
    assert server.metric("foldry_cache_lookups_total", tier="memory", result="hit") == 3
    assert server.metric("foldry_job_duration_seconds_count") == 4
    assert server.metric("foldry_saved_seconds_total") > 0
    assert server.metric("foldry_cache_entries", tier="memory") == 1
    assert server.metric("foldry_workers") == 2
