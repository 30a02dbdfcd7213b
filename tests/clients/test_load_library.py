"""Graphs that a server builds and this process only loads, and what happens where it cannot."""

import sys
from pathlib import Path

import foldry
import numpy as np
import pytest
from foldry import _batch, _platform
from foldry.v1.options_pb2 import EMIT_SHARED_LIBRARY

from tests.support.commands import program, run


def powers(offset=0.0):
    """Calls the C library, converts halves, and would round otherwise with a fused multiply-add."""
    graph = foldry.Graph("powers")
    x, half = graph.buffer("x", "f32"), graph.buffer("half", "f16")
    with graph.each(x.shape[0]) as (i,):
        half[i] = x[i].exp2().cast("f16")
        x[i] = x[i] * x[i] + offset
    return graph


def assert_runs(result, offset=0.0):
    given = np.linspace(-4, 4, 1001, dtype="float32")
    x, half = given.copy(), np.zeros(given.shape, "float16")
    foldry.load(result)(x, half)
    np.testing.assert_array_equal(x, given * given + np.float32(offset))
    np.testing.assert_allclose(half, np.exp2(given), rtol=2**-10)


def is_library(result):
    return result.artifact.startswith(b"\x7fELF")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_level_gives_numpys_results(compiler, start_server, monkeypatch):
    monkeypatch.setenv("FOLDRY_C_COMPILER", "no-such-compiler")
    with foldry.Client(start_server("--c-compiler", program(compiler)).address) as client:
        for level in _platform.own_levels():
            options = {"emit": "shared_library", "abi": "dlpack", "cpu_level": level}
            assert_runs(client.compile(powers(-0.7), **options), -0.7)


def test_libraries_with_one_name_stay_apart_and_hold_no_descriptor(client):
    results = [client.compile_native(powers(float(offset))) for offset in range(3)]
    assert all(map(is_library, results))
    for _ in range(2):
        for offset, result in enumerate(results):
            assert_runs(result, offset)
    assert not [path for path in Path("/proc/self/fd").iterdir() if "kernel" in str(path.resolve())]


def test_a_machine_without_a_compiler_builds_nothing(server, tmp_path):
    script = """
import foldry.tinygrad, numpy as np, tinygrad
print((tinygrad.Tensor([1., 2.], "FOLDRY") * 3).sum().item())
graph = foldry.Graph("twice")
x = graph.buffer("x", "i32")
with graph.each(x.shape[0]) as (i,):
    x[i] *= 2
foldry.load(foldry.Client().compile_native(graph))(array := np.arange(3, dtype="int32"))
print(array)
"""
    env = {"PATH": "/absent", "CC": "cc", "FOLDRY_SERVER": server.address, "PARALLEL": "0"}
    env |= {"FOLDRY_OBJECT_DIR": str(tmp_path / "objects"), "CACHELEVEL": "0", "DEV": ""}
    compiles = []
    for _ in range(2):
        assert run(Path(sys.executable), "-c", script, env=env).stdout == "9.0\n[0 2 4]\n"
        compiles.append(server.compiles())
    assert compiles[0] == compiles[1] > 0
    assert not (tmp_path / "objects").exists()


def test_the_level_is_what_the_loader_says_of_this_processor():
    listing = run(Path("/lib64/ld-linux-x86-64.so.2"), "--help").stdout
    levels = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]
    assert _platform.own_levels()[1:] == [it for it in levels if f"{it} (supported" in listing]


def test_a_lesser_processor_asks_for_less_and_refuses_more(client, monkeypatch):
    higher = client.compile_native(powers(), cpu_level="x86-64-v3")
    features = _platform._features() - {"fma"}
    monkeypatch.setattr(_platform, "_features", lambda: features)
    with pytest.raises(foldry.BuildError, match=r"for x86-64-v3 .* this machine is x86-64-v2"):
        foldry.load(higher)
    assert client.compile_native(powers()).signature.platform.cpu_level == "x86-64-v2"
    monkeypatch.setenv("FOLDRY_CPU_LEVEL", "x86-64")
    assert client.compile_native(powers()).signature.platform.cpu_level == "x86-64"


def test_a_library_that_does_not_load_is_an_error(client):
    result = client.compile_native(powers())
    result.message.artifact = result.artifact.replace(b"exp2f\0", b"new2f\0")
    with pytest.raises(foldry.BuildError, match=r"\(undefined symbol: new2f\); compile with"):
        foldry.load(result)


def test_c_is_built_here_if_the_server_has_no_compiler(start_server, monkeypatch):
    server = start_server("--c-compiler", "no-such-compiler")
    with foldry.Client(server.address) as client:
        with pytest.raises(foldry.CompileError, match="--c-compiler"):
            client.compile(powers(), emit="shared-library")
        first, second = (client.compile_native(powers(offset)) for offset in (1.0, 2.0))
    assert not is_library(first)
    assert_runs(first, 1)
    # The client has not asked a second time.
    assert server.metric("foldry_jobs_total") == 4
    monkeypatch.setenv("FOLDRY_C_COMPILER", "none-here-either")
    with pytest.raises(foldry.BuildError, match=r"(?s)none-here-either.*server.*no-such-compiler"):
        foldry.load(second)


def test_c_is_built_here_if_the_server_is_older(client, monkeypatch):
    """The server gets a format that it does not know, as an older one would."""
    add = _batch.Batch.add

    def add_as_newer(batch, index, job):
        if job._message.options.emit == EMIT_SHARED_LIBRARY:
            job._message.options.emit = 99
        add(batch, index, job)

    monkeypatch.setattr(_batch.Batch, "add", add_as_newer)
    result = client.compile_native(powers())
    assert "upgrade the server" in result.diagnostics[0].message
    assert_runs(result)


def test_c_is_built_here_if_the_servers_compiler_fails(start_server):
    server = start_server("--c-compiler", "gcc -Dfoldry_powers=1")
    with foldry.Client(server.address) as client:
        result = client.compile_native(powers())
    assert "cc1 failed" in result.diagnostics[0].message
    assert_runs(result)


def test_a_client_may_choose_to_build(client, monkeypatch):
    monkeypatch.setenv("FOLDRY_BUILD_HERE", "1")
    assert not is_library(client.compile_native(powers()))


def test_mistakes_are_not_hidden_by_the_fallback(client, server):
    with pytest.raises(foldry.CompileError, match="absent"):
        client.compile_native(powers(), bind={"absent": 1})
    assert server.metric("foldry_jobs_total") == 1
    with pytest.raises(TypeError, match="chooses emit"):
        client.compile_native(powers(), emit="c")
