"""Whatever can change a result changes its key, and nothing else does."""

import shutil

import pytest
from foldry import Job, ToolJob
from foldry.v1 import service_pb2 as pb
from foldry.v1.options_pb2 import EMIT_SHARED_LIBRARY, EMIT_SPIRV, Options
from google.protobuf.descriptor import FieldDescriptor

from tests.e2e import inputs
from tests.e2e.harness import FOLDRY, foldry, tiers, wait_until
from tests.e2e.inputs import module
from tests.e2e.rpc import Connection, by_digest, code, tool_job
from tests.support import khronos

# The server hashes `files` itself, and has its own hash of a tool in the key.
IRRELEVANT = {"job.id", "job.source_size", "max_response_bytes", "files", "job.tool.tool_digest"}


def samples_by_name():
    """For the fields that the server checks."""
    glslc = khronos.path("glslc")
    return {
        "source_digest": [by_digest(module(n)).source_digest for n in (3, 4)],
        "digest": [by_digest(module(n)).source_digest for n in (3, 4)],
        "target_env": ["vulkan1.1", "vulkan1.2"],
        "target": [Job(b"", emit="shared_library")._message.options.target] * 2,
        "cpu_level": ["x86-64-v2", "x86-64-v3"],
        "tool": ["glslangValidator"] * 2,
        "tool_digest": [ToolJob("glslc", [])._message.tool.tool_digest] * 2,
        "tool_path": [bytes(glslc.resolve())] * 2,
    }


def plain_tool_task():
    file = pb.ToolFile(path=b"a", digest=by_digest(module()).source_digest)
    return pb.ToolTask(tool="glslc", files=[file])


def leaves(descriptor, path=()):
    for field in descriptor.fields:
        inner = field.message_type
        if inner and inner.fields and not inner.GetOptions().map_entry:
            yield from leaves(inner, (*path, field))
        else:
            yield (*path, field)


def sample(field, choice):
    """One of two values other than the default, where the type has two."""
    if field.name in samples_by_name():
        return samples_by_name()[field.name][choice]
    if field.containing_type.name.startswith("Tool") and field.type == FieldDescriptor.TYPE_BYTES:
        return [b"/one", b"/two"][choice]
    return {
        FieldDescriptor.TYPE_BOOL: lambda: True,
        FieldDescriptor.TYPE_STRING: lambda: ["--compact-ids", "--strip-debug"][choice],
        FieldDescriptor.TYPE_BYTES: lambda: module(1 + choice),
        FieldDescriptor.TYPE_ENUM: lambda: max(2, field.enum_type.values[-1 - choice].number),
    }.get(field.type, lambda: 1_000_000 + choice)()


def changed(path, choice):
    request = message = pb.CompileRequest(job=pb.Job(source=module()))
    for field in path[:-1]:
        message = getattr(message, field.name)
        if field.name == "tool":
            message.CopyFrom(plain_tool_task())
        elif field.name == "files":
            message = message[0]
    field = path[-1]
    # A library and its platform go only together.
    if field.name in ("target", "cpu_level") or (field.name, choice) == ("emit", 0):
        message.emit, message.target = EMIT_SHARED_LIBRARY, samples_by_name()["target"][0]
        if field.name == "emit":
            message.cpu_level = "x86-64-v4"
    value = getattr(message, field.name)
    if field.message_type and field.message_type.fields:
        key_field, value_field = field.message_type.fields
        value[sample(key_field, 0)] = sample(value_field, choice)
    elif field.message_type:
        value.SetInParent()
    elif hasattr(value, "append"):
        value.append(sample(field, choice))
    else:
        setattr(message, field.name, sample(field, choice))
    return request


def test_each_request_field_is_in_the_key_or_listed(start_server, tmp_path, monkeypatch):
    monkeypatch.setenv("FOLDRY_GLSLC", str(khronos.path("glslc")))
    # This worker accepts any job, so that every request leaves an entry for an equal key to hit.
    worker = tmp_path / "worker"
    worker.write_text(inputs.ACCEPTING_WORKER)
    worker.chmod(0o755)
    server = start_server("--worker-program", worker)
    connection = Connection(server.address)
    connection.run(pb.Job(source=module(n), no_cache=n > 0) for n in (0, 3, 4))
    connection.compile(pb.Job(source=module(), tool=plain_tool_task()))

    hits = set()
    paths = list(leaves(pb.CompileRequest.DESCRIPTOR))
    for path in paths:
        first, second = changed(path, 0), changed(path, 1)
        for request in [first] if first == second else [first, second]:
            if connection.unary(request).result.tier != pb.TIER_COMPILED:
                hits.add(".".join(field.name for field in path))
    assert len(paths) > len(Options.DESCRIPTOR.fields)
    assert hits == IRRELEVANT


def test_spellings_of_the_same_options_share_a_key(server):
    connection = Connection(server.address)
    spellings = [
        Options(spec={"TILE": "1", "FAST": "true"}, keep_spec=["0", "2"]).SerializeToString(),
        Options(spec={"FAST": "true"}, keep_spec=["2", "0", "2"]).SerializeToString()
        + Options(spec={"TILE": "1"}, emit=EMIT_SPIRV).SerializeToString(),
    ]
    jobs = [pb.Job(source=module(), options=Options.FromString(s)) for s in spellings]
    assert [connection.compile(job).tier for job in jobs] == [pb.TIER_COMPILED, pb.TIER_MEMORY]


def test_spellings_of_a_graph_share_a_compile(server, graph, tmp_path):
    lines = inputs.GRAPH.replace("%old", "%before").splitlines()
    at = next(n for n, line in enumerate(lines) if "%at =" in line)
    lines[at], lines[at + 1] = lines[at + 1], lines[at]
    other = tmp_path / "other.kg"
    other.write_bytes("\r\n".join(["# The same.", *lines]).encode())
    assert tiers(*server.flags, graph, "-o", tmp_path / "a.c") == ["compiled"]
    assert tiers(*server.flags, other, "-o", tmp_path / "b.c") == ["memory"]
    assert server.compiles() == 1
    foldry("compile", "--no-cache", other, "-o", tmp_path / "c.c")
    assert (tmp_path / "b.c").read_bytes() == (tmp_path / "c.c").read_bytes()


def test_a_servers_namespace_abandons_old_entries(start_server, shader, tmp_path):
    answers = []
    for namespace in "2025", "2026", "2025":
        server = start_server("--cache-dir", tmp_path / "cache", "--namespace", namespace)
        answers += tiers(*server.flags, shader, "-o", tmp_path / "out.spv")
        server.stop()
    assert answers == ["compiled", "compiled", "disk"]


def test_the_build_identity_follows_the_workers_bytes(shader, tmp_path):
    worker = shutil.copy(FOLDRY.with_name("foldry-worker"), tmp_path / "worker")
    job = shader, "-o", tmp_path / "out.spv"
    assert tiers(*job) + tiers(*job, "--worker-program", worker) == ["compiled", "disk"]
    with worker.open("ab") as file:
        file.write(b"\0")
    assert tiers(*job, "--worker-program", worker) == ["compiled"]


def test_an_upgrade_on_disk_does_not_reach_a_running_server(start_server, stand_in, tmp_path):
    worker = shutil.copy(FOLDRY.with_name("foldry-worker"), tmp_path / "worker")
    server = start_server("--worker-program", worker, "--spirv-opt", stand_in.path, "-j", 1)
    wait_until(server.workers, "the worker runs")
    worker.unlink()
    shutil.copy("/bin/false", worker)
    assert Connection(server.address).compile(tool_job("--crash-once")).artifact == b"text"


def test_another_tool_binary_is_another_key(start_server, stand_in):
    connection = Connection(start_server("--spirv-opt", stand_in.path).address)
    answers = [connection.compile(tool_job()).tier for _ in range(2)]
    stand_in.path.write_text(stand_in.path.read_text() + "# patched\n")
    answers.append(connection.compile(tool_job()).tier)
    assert answers == [pb.TIER_COMPILED, pb.TIER_MEMORY, pb.TIER_COMPILED]


def test_a_missing_tool_fails_only_the_jobs_that_need_it(start_server):
    server = start_server(env={"PATH": "/nowhere"})
    jobs = [tool_job(), pb.Job(source=module(), options=Options(validate=True))]
    results = Connection(server.address).run([*jobs, pb.Job(source=module())])
    assert [r.error.code for r in results] == [code("FAILED_PRECONDITION")] * 2 + [0]


@pytest.mark.parametrize(("flag", "mismatches"), [("--same", 0), ("--random", 1)])
def test_verified_hits_count_mismatches(start_server, stand_in, flag, mismatches):
    server = start_server("--spirv-opt", stand_in.path, "--verify-hits", 1)
    connection = Connection(server.address)
    first, second = (connection.compile(tool_job(flag)) for _ in range(2))
    assert server.metric("foldry_verified_hits_total") == 1
    assert server.metric("foldry_verify_mismatches_total") == mismatches
    assert len(server.events("verify_mismatch")) == mismatches
    assert (first.artifact != second.artifact) == bool(mismatches)


def test_a_share_of_hits_is_verified_even_without_their_sources(start_server, tmp_path):
    server = start_server("--cache-dir", tmp_path / "cache", "--verify-hits", 0.5)
    job = *server.flags, *inputs.write_modules(tmp_path / "in", 400), "-o", tmp_path / "out"
    foldry("compile", *job)
    server.restart()
    assert set(tiers(*job)) <= {"disk", "memory"}
    # Seven standard deviations.
    assert 130 < server.metric("foldry_verified_hits_total") < 270
    assert server.metric("foldry_verify_mismatches_total") == 0
