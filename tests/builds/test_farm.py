"""Compilers on a server: whose tool runs, what is sent, and what a job cannot do."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import foldry
import grpc
import pytest
from foldry.v1 import service_pb2 as pb

from tests.builds.machine import real_tools, shader
from tests.e2e import harness, rpc
from tests.support.commands import program, run


@pytest.fixture
def farm(start_server):
    return start_server(env=real_tools())


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    built = tmp_path_factory.mktemp("stand-in") / "compiler"
    run("cc", Path(__file__).with_name("stand_in.c"), "-o", built)
    return built


def on_server(server, tool, *arguments, files=()):
    with foldry.Client(server.address) as client:
        return client.run(foldry.ToolJob(tool, arguments, files, server_tool=True))


def passes(result):
    return [time.__getattribute__("pass") for time in result.message.pass_times]


def test_a_shared_header_is_sent_once_and_a_warm_build_sends_nothing(machine, farm):
    header = machine.write("big.h", "// padding\n" * 10_000)
    sources = [machine.write(f"{n}.vert", shader(n, '#include "big.h"')) for n in range(3)]
    machine.use(farm)
    for _ in range(2):
        for source in sources:
            machine.run("glslc", source.name)
        assert farm.metric("foldry_source_bytes_total") == sum(
            f.stat().st_size for f in [header, *sources]
        )
    assert machine.counts() == {"misses": 3, "hits": 3}
    assert farm.compiles() == 3


def test_a_server_that_keeps_no_sources_asks_for_them_each_time(machine, start_server):
    for n in range(3):
        machine.write(f"{n}.h", f"// {n}\n" + "// padding\n" * 100_000)
    machine.write("a.vert", shader(1, "".join(f'#include "{n}.h"\n' for n in range(3))))
    machine.use(start_server("--source-cache-size", 0, env=real_tools()))
    for flag in "-O", "-O0":
        machine.run("glslc", "a.vert", flag)
    assert machine.counts() == {"misses": 2}


def test_a_client_never_gets_the_result_of_another_build(machine, start_server, stand_in):
    server = start_server("--glslc", stand_in)
    machine.write("a.vert", shader())
    expected = machine.run(program("glslc"), "a.vert", "-o", "-").stdout
    machine.use(server)
    assert b"another build" in machine.run("glslc", "a.vert", "-o", "-", status=1).stderr

    del machine.settings["FOLDRY_NO_FALLBACK"]
    fallen_back = machine.run("glslc", "a.vert", "-o", "-")
    assert (fallen_back.stdout, fallen_back.stderr) == (expected, b"")
    assert machine.counts() == {"errors": 1, "misses": 1, "fallbacks": 1}
    assert "another build" in machine.foldry("why")
    assert server.compiles() == 0
    assert machine.run("glslc", "a.vert", env={"FOLDRY_SERVER_TOOLS": "1"}).stdout == b"done\n"


def test_a_build_falls_back_in_silence_and_returns_to_a_restarted_server(machine, farm):
    machine.write("a.vert", shader())
    machine.settings["FOLDRY_SERVER"] = farm.address
    machine.run("glslc", "a.vert")
    farm.restart()
    machine.run("glslc", "a.vert")
    assert (farm.compiles(), machine.counts()) == (1, {"misses": 2})
    farm.stop()
    assert machine.run("glslc", "a.vert").stderr == b""
    assert machine.counts() == {"misses": 1, "fallbacks": 1}
    refused = machine.run("glslc", "a.vert", env={"FOLDRY_NO_FALLBACK": "1"}, status=1)
    assert b"no server answers" in refused.stderr


def test_a_client_without_the_tool_gets_the_servers_word_on_a_bad_flag(machine, farm):
    expected = machine.run(program("glslc"), "--odd", status=1).stderr
    machine.use(farm)
    machine.lose_compilers()
    assert machine.run("glslc", "--odd", status=1).stderr == expected


def test_the_library_compiles_and_the_program_words_a_failure(farm):
    good = on_server(farm, "glslc", "a.vert", "-o", "a.spv", files={"a.vert": shader().encode()})
    assert passes(good)[-1] == "libshaderc"
    bad = on_server(farm, "glslc", "a.vert", "-o", "a.spv", files={"a.vert": shader("x").encode()})
    assert passes(bad)[-2:] == ["libshaderc", "glslc"]
    assert b"'x' : undeclared identifier" in bad.tool.standard_error


def test_a_glslc_that_is_not_its_librarys_twin_runs_as_a_program(start_server, tmp_path):
    libraries = Path(program("glslc")).resolve().parent.parent / "lib"
    flags = f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-Wl,--no-as-needed", "-lshaderc"
    run("cc", Path(__file__).with_name("stand_in.c"), "-o", tmp_path / "glslc", *flags)
    server = start_server("--glslc", tmp_path / "glslc")
    result = on_server(
        server, "glslc", "a.vert", "-o", "a.spv", files={"a.vert": shader().encode()}
    )
    assert result.tool.standard_output == b"done\n"


@pytest.mark.parametrize(
    "command",
    [
        "glslc a.vert -o a.spv",
        "glslc a.vert -E",
        "glslangValidator -E a.vert",
        "slangc -lang slang a.vert -E",
    ],
)
def test_an_include_reaches_no_file_of_the_server(command, farm, tmp_path):
    secret = tmp_path / "secret.h"
    secret.write_text("#define VALUE 12345\n")
    tool, *arguments = command.split()

    def include(path, files):
        source = shader(
            "VALUE", f'#extension GL_GOOGLE_include_directive : require\n#include "{path}"'
        )
        return on_server(farm, tool, *arguments, files={"a.vert": source.encode(), **files})

    sent = include("sent.h", {"sent.h": secret})
    assert sent.outputs or b"12345" in sent.tool.standard_output
    for path in secret, "../" * 20 + str(secret)[1:]:
        result = include(path, {})
        assert b"secret.h" in result.tool.standard_error and not result.outputs
        assert b"12345" not in result.message.SerializeToString()


def test_a_job_sees_and_changes_no_file_of_the_server(start_server, stand_in, tmp_path):
    server = start_server("--glslc", stand_in)
    kept, new = tmp_path / "kept", tmp_path / "new"
    kept.write_text("old")
    for action in "read", "stat":
        assert on_server(server, "glslc", action, kept).tool.standard_output == b"refused\n"
        assert on_server(server, "glslc", action, stand_in).tool.standard_output == b"done\n"
    for path in kept, new:
        assert on_server(server, "glslc", "write", path).outputs == {str(path): b"new"}
    for action in "append", "remove", "socket", "fork", "run", "signal":
        with pytest.raises(foldry.CompileError, match="a job may not"):
            on_server(server, "glslc", action, kept)
    assert (kept.read_text(), new.exists()) == ("old", False)


def test_the_resident_library_is_confined_too(farm):
    on_server(farm, "glslc", "a.vert", "-o", "a.spv", files={"a.vert": shader().encode()})
    (resident,) = (child for worker in farm.workers() for child in harness.children(worker))
    status = Path(f"/proc/{resident}/status").read_text()
    assert "NoNewPrivs:\t1" in status and "Seccomp:\t2" in status


def test_only_a_verdict_is_cached(start_server, stand_in):
    server = start_server("--glslc", stand_in, "--job-timeout", 2)
    for message, second in ("no such type", "memory"), ("out of memory", "compiled"):
        tiers = [on_server(server, "glslc", "fail", message).tier for _ in range(2)]
        assert tiers == ["compiled", second]
    with pytest.raises(foldry.ServerError, match="signal 11"):
        on_server(server, "glslc", "crash")
    with pytest.raises(foldry.DeadlineError):
        on_server(server, "glslc", "hang")


# Runs its arguments as a kernel without Landlock would.
WITHOUT_LANDLOCK = """import ctypes, errno, os, sys
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(library.seccomp_init(0x7FFF0000))
call = library.seccomp_syscall_resolve_name(b"landlock_create_ruleset")
assert library.seccomp_rule_add_array(rules, 0x50000 | errno.ENOSYS, call, 0, None) == 0
assert library.seccomp_load(rules) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_without_landlock_a_server_says_so_and_refuses_unless_allowed(
    start_server, monkeypatch, tmp_path
):
    wrapper = tmp_path / "without-landlock"
    wrapper.write_text(
        f"#!{sys.executable}\nimport sys\nsys.argv[1:1] = ['{harness.FOLDRY}']\n{WITHOUT_LANDLOCK}"
    )
    wrapper.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr(harness, "FOLDRY", wrapper)
        strict, lenient = start_server(), start_server("--allow-unconfined")
    assert "no Landlock" in strict.events("unconfined")[0]["cause"]
    with pytest.raises(foldry.CompileError, match="--allow-unconfined"):
        on_server(strict, "glslc", "--version")
    assert on_server(lenient, "glslc", "--version").tool.exit_code == 0


def test_the_python_client_shares_results_and_checks_the_build(
    machine, farm, stand_in, monkeypatch
):
    machine.write("a.vert", shader("VALUE", '#include "value.h"'))
    machine.write("value.h", "#define VALUE 1\n")
    machine.write("a.slang", '[shader("compute")] [numthreads(1, 1, 1)] void main() {}')
    monkeypatch.chdir(machine.work)
    commands = {"glslc": "a.vert -o out", "slangc": "a.slang -target spirv -O0 -o out"}
    with foldry.Client(farm.address) as client:
        for tool, line in commands.items():
            monkeypatch.setenv(f"FOLDRY_{tool.upper()}", program(tool))
            job = foldry.ToolJob(tool, line.split(), ["a.vert", "a.slang", "value.h"])
            subprocess.run([program(tool), *line.split()], check=True)
            assert client.run(job).outputs == {"out": Path("out").read_bytes()}
            assert client.run(job).tier == "memory"

        lacking = client.run(foldry.ToolJob("glslc", ["a.vert"], ["a.vert"]))
        assert (lacking.tool.exit_code, lacking.tool.missing) == (1, [b"value.h"])
        monkeypatch.setenv("FOLDRY_GLSLC", str(shutil.copy(stand_in, machine.work)))
        with pytest.raises(foldry.CompileError, match="another build"):
            client.run(foldry.ToolJob("glslc", ["--version"]))


def test_a_unary_call_sends_the_files_that_the_server_lacks(farm):
    source = shader().encode()
    file = pb.ToolFile(path=b"a.vert", digest=hashlib.sha256(source).digest())
    connection = rpc.Connection(farm.address)

    def job(*flags):
        return pb.Job(tool=pb.ToolTask(tool="glslc", arguments=[b"a.vert", *flags], files=[file]))

    with pytest.raises(grpc.RpcError) as missing:
        connection.compile(job())
    assert missing.value.code() == grpc.StatusCode.NOT_FOUND
    assert connection.compile(job(), files=[source]).tool.outputs[0].path == b"a.spv"
    assert connection.compile(job(b"-O")).tool.exit_code == 0


@pytest.mark.parametrize(
    ("task", "code"),
    [
        (pb.ToolTask(tool="sh"), "UNIMPLEMENTED"),
        (pb.ToolTask(tool="spirv-val"), "UNIMPLEMENTED"),
        (pb.ToolTask(tool="glslc", arguments=[b"a\0b"]), "INVALID_ARGUMENT"),
        (
            pb.ToolTask(tool="glslc", files=[pb.ToolFile(path=b"a", digest=b"short")]),
            "INVALID_ARGUMENT",
        ),
        (pb.ToolTask(tool="glslc", working_directory=b"relative"), "INVALID_ARGUMENT"),
        (
            pb.ToolTask(tool="glslc", files=[pb.ToolFile(path=b"a", digest=bytes(32))] * 4097),
            "OUT_OF_RANGE",
        ),
    ],
    ids=range(6),
)
def test_a_bad_tool_job_is_refused(task, code, farm):
    (result,) = rpc.Connection(farm.address).run([pb.Job(tool=task)])
    assert result.error.code == rpc.code(code)


def test_one_file_under_many_names_cannot_fill_the_server(farm):
    megabyte = bytes(1 << 20)
    with pytest.raises(foldry.LimitError, match="256 MiB"):
        on_server(farm, "glslc", "--version", files={f"{n}.h": megabyte for n in range(257)})


def test_a_job_cannot_tell_which_paths_the_server_has(start_server, stand_in, tmp_path):
    server = start_server("--glslc", stand_in)
    (tmp_path / "present.so").touch()
    for path in tmp_path / "present.so", f"{tmp_path}{'/..' * 20}{stand_in}":
        assert on_server(server, "glslc", "stat", path).tool.standard_output == b"refused\n"
