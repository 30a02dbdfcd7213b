"""The Go and Node clients, and their agreement with C++ and Python."""

import base64
import json

import pytest

from tests.e2e import harness
from tests.support.commands import code_blocks, program, run


@pytest.fixture(params=["go_client", "node_client"])
def example(request):
    return request.getfixturevalue(request.param)


def test_four_languages_share_one_entry(server, client, shader, go_client, node_client, tmp_path):
    flags = ["--server", server.address, "--spec", "STEP=3", "--bind", "p.count=64"]
    harness.foldry("compile", *flags, "--no-fallback", "-o", tmp_path / "cxx.spv", shader)
    expected = (tmp_path / "cxx.spv").read_bytes()
    assert expected != shader.read_bytes()

    result = client.compile(shader, spec={"STEP": 3}, bind={"p.count": 64})
    assert (result.artifact, result.tier) == (expected, "memory")
    for name, command in {"go": go_client, "node": node_client}.items():
        assert "TIER_MEMORY" in run(*command, *flags, "-o", tmp_path / name, shader).stdout
        assert (tmp_path / name / shader.name).read_bytes() == expected
    assert server.compiles() == 1


def test_a_batch_with_chunks_and_failures(example, server, client, module, large_module, tmp_path):
    good = {"large.spv": large_module} | {f"{n}.spv": module for n in range(200)}
    for name, source in {**good, "empty.spv": b""}.items():
        (tmp_path / name).write_bytes(source)
    inputs = ["empty.spv", "absent.spv", *good, "./0.spv"]
    done = run(*example, "--server", server.address, "-o", "out", *inputs, cwd=tmp_path, status=1)
    assert len(done.stderr.splitlines()) == 3
    assert all(name in done.stderr for name in ("empty.spv", "absent.spv", "./0.spv"))
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    expected = {source: client.compile(source).artifact for source in (module, large_module)}
    assert written == {name: expected[source] for name, source in good.items()}


def test_tokens_and_an_absent_server(example, start_server, shader, tmp_path):
    (tmp_path / "tokens").write_text("a-token-for-the-tests\n")
    server = start_server("--token-file", tmp_path / "tokens")
    command = *example, "--server", server.address, "-o", tmp_path / "out", shader
    assert "unauthenticated" in run(*command, status=1).stderr.lower()
    run(*command, env={"FOLDRY_TOKEN": "a-token-for-the-tests"})
    server.stop()
    assert "unavailable" in run(*command, status=1).stderr.lower()


def test_the_grpcurl_call_of_the_docs(server, client, module, tmp_path):
    program("grpcurl")
    (command,) = (block for block in code_blocks("clients.md", "sh") if "grpcurl" in block)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/scale.spv").write_bytes(module)
    printed = run("bash", "-ec", command, cwd=tmp_path, env={"FOLDRY_SERVER": server.address})
    artifact = base64.b64decode(json.loads(printed.stdout)["result"]["artifact"])
    result = client.compile(module, spec={0: 64})
    assert (result.artifact, result.tier) == (artifact, "memory")
