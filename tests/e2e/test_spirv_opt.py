"""`foldry spirv-opt` beside the real spirv-opt, and the running of tools on a server."""

import os
import shutil
import signal
import subprocess

import grpc
import pytest
from foldry.v1 import service_pb2, service_pb2_grpc

from tests.e2e.harness import FOLDRY, ROOT, Server, environment, foldry, is_running, wait_until
from tests.support import khronos

# An input that is never read, which only --preserve-interface keeps through -O.
SHADER = """#version 450
layout(constant_id = 0) const int A = 1;
layout(constant_id = 1) const int B = 2;
layout(location = 0) in vec4 unused;
layout(location = 0) out vec4 colour;
float twice(float x) { return 2 * x; }
void main() {
  colour = vec4(0);
  if (false) colour = unused;
  for (int i = 0; i < 4; ++i) colour.x += twice(A * i + B);
}
"""


@pytest.fixture(scope="module")
def module():
    return khronos.compile_glsl(SHADER, "-fshader-stage=fragment")


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server") / "log", "--workers", 1)
    yield server
    assert server.stop() == 0


@pytest.fixture
def work(tmp_path, module, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.spv").write_bytes(module)
    return tmp_path


def through(server):
    return {"FOLDRY_SERVER": server.address, "FOLDRY_NO_FALLBACK": "1"}


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def outcome(folder, program, arguments, module, env=None):
    """All that a run does: its status, both streams and every file afterwards."""
    folder.mkdir()
    files = {
        "in.spv": module,
        "an input.spv": module,
        "cut.spv": module[:200],
        "odd.spv": module[:-1],
        "shader.frag": SHADER.encode(),
        "passes": b"# A comment\n\n--strip-debug --loop-unroll-partial 2\n-O\n",
        "ids": b"--compact-ids",
        "keep": b"--preserve-interface\n",
        "nested": b"-Oconfig=passes\n",
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    # Under one name, since the help prints it.
    run = subprocess.run(
        ["spirv-opt", *arguments],
        executable=program,
        cwd=folder,
        env=environment(env),
        input=module,
        capture_output=True,
        check=False,
    )
    return (
        run.returncode,
        run.stdout,
        run.stderr,
        {f.name: f.read_bytes() for f in folder.iterdir()},
    )


COMMAND_LINES = [
    "-O in.spv -o out.spv",
    "-o out.spv --strip-debug in.spv -O -O --target-env=vulkan1.2",
    "in.spv -Os -o in.spv",
    "-O - -o -",
    "-O -o out.spv",
    "in.spv -o -O",
    ["an input.spv", "-o", "an output.spv"],
    ["--set-spec-const-default-value", "0:16 1:16", "--freeze-spec-const", "in.spv", "-o", "o"],
    ["in.spv", "-o", "o", "--set-spec-const-default-value=0:16 1:16", "-O"],
    "in.spv -o out.spv --loop-unroll-partial",
    "in.spv -o out.spv -Oconfig=passes",
    "in.spv -o out.spv -O -Oconfig=ids",
    "in.spv -o out.spv -Oconfig=ids -Oconfig=passes",
    "in.spv -o out.spv -Oconfig=keep -O",
    "in.spv -o out.spv --preserve-interface -Oconfig=passes",
    "in.spv -o out.spv -Oconfig=nested",
    "in.spv -o out.spv -Oconfig=absent",
    "in.spv -o out.spv --print-all --strip-debug",
    "--version",
    "absent.spv --version a.spv b.spv",
    "-h",
    "-O --help",
    "",
    "-O in.spv",
    "--no-such-flag",
    "--no-such-flag in.spv -o out.spv",
    "--target-env=nowhere absent.spv -o out.spv",
    "-O absent.spv -o out.spv",
    "in.spv cut.spv -o out.spv",
    "in.spv -o",
    "in.spv -o a -o b",
    "in.spv -o absent/out.spv",
    "-O cut.spv -o out.spv",
    "-O odd.spv -o out.spv",
    "-O shader.frag -o out.spv",
]


@pytest.mark.parametrize("line", COMMAND_LINES, ids=str)
def test_does_what_spirv_opt_does_on_a_miss_and_on_a_hit(line, module, shared_server, tmp_path):
    arguments = line.split() if isinstance(line, str) else line
    expected = outcome(tmp_path / "real", khronos.path("spirv-opt"), arguments, module)
    env = through(shared_server)
    assert outcome(tmp_path / "miss", FOLDRY, arguments, module, env) == expected
    compiles = shared_server.compiles()
    assert outcome(tmp_path / "hit", FOLDRY, arguments, module, env) == expected
    assert shared_server.compiles() == compiles


def test_a_config_file_saved_on_windows_is_read_like_a_clean_one(work, module):
    (work / "passes").write_bytes(b"\xef\xbb\xbf  # comment\r\n--strip-debug \r\n\r\n-O\r\n")
    foldry("spirv-opt", "-Oconfig=passes", "in.spv", "-o", "out.spv")
    assert (work / "out.spv").read_bytes() == khronos.optimize(module, "--strip-debug", "-O")


def test_a_link_first_on_path_finds_the_real_tool_and_caches_without_a_server(work, module):
    (work / "shim").mkdir()
    (work / "shim/spirv-opt").symlink_to(FOLDRY)
    (work / "real").mkdir()
    counted = f'echo >> {work}/runs; exec {khronos.path("spirv-opt")} "$@"'
    script(work / "real/spirv-opt", counted)
    env = environment({"PATH": f"{work}/shim:{work}/real:{os.defpath}"})
    for output in "a.spv", "b.spv":
        run = subprocess.run(
            ["spirv-opt", "-O", "in.spv", "-o", output], env=env, capture_output=True, check=True
        )
        assert run.stdout + run.stderr == b""
        assert (work / output).read_bytes() == khronos.optimize(module)
    assert (work / "runs").read_text() == "\n"


def test_a_tool_that_leads_back_to_foldry_is_an_error(work):
    loop = script(work / "loop", f'exec {FOLDRY} spirv-opt "$@"')
    run = foldry("spirv-opt", "in.spv", "-o", "o", env={"FOLDRY_SPIRV_OPT": str(loop)}, status=1)
    assert "leads back to foldry" in run.stderr


def test_time_reports_are_never_cached(work, shared_server):
    before = shared_server.compiles()
    for _ in range(2):
        foldry("spirv-opt", "--time-report", "-O", "in.spv", "-o", "o", env=through(shared_server))
    assert shared_server.compiles() == before + 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["-o", "{work}/written"],
        ["-o", "written"],
        ["{work}/in.spv"],
        ["in.spv"],
        ["-"],
        [""],
        ["-Oconfig={work}/flags"],
        ["-Oconfig=flags"],
        ["--loop-fission", "2", "-o", "written"],
        ["-Oconfig-flags=-O -o written"],
        ["-Oconfig-flags=-O\nin.spv"],
        ["-Oconfig-flags=-Oconfig=flags"],
        ["--future-flag={work}/flags"],
        ["-O\0-o"],
        ["-O"] * 5000,
        ["-Oconfig-flags=-O"] * 17,
    ],
    ids=lambda arguments: ascii(arguments[:4]),
)
def test_the_server_refuses_arguments_that_name_paths(arguments, work, module, shared_server):
    task = service_pb2.SpirvOptTask(arguments=[word.format(work=work) for word in arguments])
    request = service_pb2.CompileRequest(job=service_pb2.Job(source=module, spirv_opt=task))
    with (
        grpc.insecure_channel(shared_server.address) as channel,
        pytest.raises(grpc.RpcError) as refusal,
    ):
        service_pb2_grpc.CompilerServiceStub(channel).Compile(request, timeout=60)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert "spirv-opt" in refusal.value.details()
    assert not (work / "written").exists()


def test_the_key_follows_the_tool_and_its_libraries_under_a_running_server(work, start_server):
    def build(library_word, tool_word):
        library = f'const char* word(void) {{ return "{library_word}"; }}'
        tool = f"""#include <stdio.h>
            const char* word(void);
            int main(void) {{ printf("%s {tool_word}", word()); }}"""
        steps = [(library, ["-shared", "-fPIC", "-o", "libword.so"])] if library_word else []
        steps += (
            [(tool, ["-o", "tool", "-L.", "-lword", "-Wl,-rpath,$ORIGIN"])] if tool_word else []
        )
        for source, flags in steps:
            subprocess.run(["cc", "-xc", "-", *flags], input=source, text=True, check=True)

    def says(server):
        return foldry("spirv-opt", "-O", "in.spv", "-o", "o", env=through(server)).stdout

    build("old", "old")
    server = start_server("--spirv-opt", work / "tool", "--cache-dir", work / "cache")
    assert says(server) == says(server) == "old old"
    assert server.compiles() == 1

    # The same size and modification time, as a careful copy would leave them.
    before = (work / "libword.so").stat()
    build("new", None)
    os.utime(work / "libword.so", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert says(server) == "new old"
    build(None, "new")
    assert says(server) == "new new"
    server.stop()

    # A library that arrives earlier on the loader's path.
    (work / "earlier").mkdir()
    server = start_server("--spirv-opt", work / "tool", env={"LD_LIBRARY_PATH": f"{work}/earlier"})
    assert says(server) == "new new"
    shutil.copy("libword.so", "kept.so")
    build("earlier", None)
    shutil.move("libword.so", "earlier")
    shutil.move("kept.so", "libword.so")
    assert says(server) == "earlier new"

    # The same files in another place are the same tool.
    (work / "moved").mkdir()
    for name in "tool", "libword.so":
        shutil.copy(name, work / "moved")
    server = start_server("--spirv-opt", work / "moved/tool", "--cache-dir", work / "cache")
    assert says(server) == "new new"
    assert server.compiles() == 0


def test_a_crash_in_mid_write_fails_the_job_and_is_not_cached(work, module, start_server):
    body = f"""if [ -e {work}/crash ]; then echo half > "$3"; kill -KILL $$; fi
        exec {khronos.path("spirv-opt")} "$@" """
    server = start_server("--spirv-opt", script(work / "tool", body))
    (work / "crash").touch()
    run = foldry("spirv-opt", "-O", "in.spv", "-o", "out.spv", env=through(server), status=1)
    assert "in.spv" in run.stderr and "signal 9" in run.stderr
    assert not (work / "out.spv").exists()
    (work / "crash").unlink()
    foldry("spirv-opt", "-O", "in.spv", "-o", "out.spv", env=through(server))
    assert (work / "out.spv").read_bytes() == khronos.optimize(module)


@pytest.mark.parametrize("end", ["deadline", "client", "server"])
def test_a_hung_tool_ends_with_its_job(end, work, start_server):
    tool = script(work / "tool", f"echo $$ >> {work}/pid; exec sleep 200")
    server = start_server("--spirv-opt", tool, "--job-timeout", 2 if end == "deadline" else 200)
    command = [FOLDRY, "spirv-opt", "in.spv", "-o", "o"]
    with subprocess.Popen(command, env=environment(through(server))) as client:
        pids = wait_until(lambda: (work / "pid").exists() and (work / "pid").read_text(), "it runs")
        if end == "client":
            client.terminate()
        if end == "server":
            server.stop(signal.SIGKILL)
        wait_until(lambda: not is_running(int(pids)), "the tool has ended")
        assert client.wait() != 0


def test_then_optimises_variants_that_fold_alike_once(work, start_server):
    source = (ROOT / "examples/cmake/scale.comp").read_text()
    source = source.replace("const bool CLAMP = false", "const int LEVEL = 0")
    (work / "s.spv").write_bytes(khronos.compile_glsl(source.replace("(CLAMP)", "(LEVEL > 0)")))
    server = start_server()
    foldry("compile", "s.spv", "-o", "folded.spv", "--spec", "LEVEL=1", *server.flags)
    expected = khronos.optimize((work / "folded.spv").read_bytes())
    for level in 1, 2, 3:
        flags = "--spec", f"LEVEL={level}", "--then=-O", "--validate", *server.flags
        foldry("compile", "s.spv", "-o", "out.spv", *flags)
        assert (work / "out.spv").read_bytes() == expected
    assert server.metric("foldry_spirv_opt_runs_total") == 1
