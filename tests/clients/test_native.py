"""The distribution foldry-native: built from a git URL, installed, and run from an empty folder.

The wheel reuses build/, unless WHEEL_FROM_SCRATCH is set, as ./dev check-wheel does.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
import zipfile

import pytest

from tests.clients.repository import git_repository
from tests.deploy.shader import assert_specialised, write_shader
from tests.e2e.harness import ROOT
from tests.support import khronos
from tests.support.commands import code_blocks, run

PIP = sys.executable, "-m", "pip"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    checkout = git_repository(folder / "checkout")
    command = [*PIP, "wheel", "--no-deps", "-w", folder, f"git+{checkout.as_uri()}"]
    if not os.environ.get("WHEEL_FROM_SCRATCH"):
        command += ["--config-settings", f"cmake.define.FOLDRY_BUILD={ROOT / 'build'}"]
    subprocess.run(command, check=True)
    shutil.rmtree(checkout)
    (built,) = folder.glob("foldry_native-*.whl")
    return built


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(*PIP, "--python", folder / "bin/python", "install", "--no-compile", wheel, "numpy")
    return folder


@pytest.fixture
def python(venv, tmp_path):
    """Runs a script, and returns what it printed."""

    def run_script(script, **env):
        arguments = "-I", "-c", textwrap.dedent(script)
        return run(venv / "bin/python", *arguments, cwd=tmp_path, env=env).stdout

    return run_script


def test_the_same_calls_give_the_same_with_and_without_a_server(python, server, shader):
    script = f"""
        import foldry
        jobs = [
            foldry.Job("shader.spv", spec={{"STEP": 5}}, bind={{"p.count": 9}}),
            foldry.Job("shader.spv", optimize="speed", keep_spec=["TWICE"]),
            foldry.Job("shader.spv", spec={{"STPE": 5}}),
            foldry.Job("{ROOT}/examples/blur.kg", emit="c", abi="dlpack"),
            foldry.Job("{ROOT}/examples/blur.kg"),
            foldry.Job("none.spv"),
            foldry.Job(b"junk"),
        ]
        client = foldry.Client()
        for result in sorted(client.compile_many(jobs), key=lambda result: result.index):
            print(repr(result.error) if result.error else (result.artifact, result.signature))
            print(list(result.diagnostics))
        print(client.inspect("shader.spv"))
    """
    here = python(script)
    assert here.count("CompileError") == 3
    assert server.compiles() == 0
    assert python(script, FOLDRY_SERVER=server.address) == here
    assert server.compiles() >= 4


def test_what_needs_another_program_is_refused(python, shader):
    printed = python("""
        import foldry
        jobs = [
            foldry.Job("shader.spv", validate=True),
            foldry.Job("shader.spv", then=["-O"]),
            foldry.ToolJob("glslc", ["--version"], server_tool=True),
        ]
        for result in foldry.Client().compile_many(jobs):
            print(result.error)
    """)
    assert printed.count("need a server") == 3


def test_without_a_server_the_local_compiler_builds_a_library(python):
    printed = python(f"""
        import foldry, numpy as np
        client, graph = foldry.Client(), "{ROOT}/examples/blur.kg"
        library = client.compile(graph, emit="shared_library", abi="dlpack")
        for result in (library, client.compile_native(graph)):
            foldry.load(result)(np.ones((2, 2), "float32"), out := np.zeros((2, 2), "float32"))
            print(result.artifact[1:4] == b"ELF", out.sum())
        job = foldry.Job(graph, emit="shared_library", target="aarch64-linux-gnu")
        print(next(client.compile_many([job])).error)
    """)
    assert printed.startswith("True 4.0\nFalse 4.0\n")
    assert "only a server can build" in printed


def test_other_threads_run_during_a_compile(python, shader):
    """With so long a switch interval, only a call that releases the GIL lets another thread in."""
    python("""
        import sys, threading, foldry_native
        source = foldry_native.Source(open("shader.spv", "rb").read())
        sys.setswitchinterval(1000)
        state = {"interrupted": False}

        def compile_until_interrupted():
            for _ in range(200_000):
                source.compile(b"")
                if state["interrupted"]:
                    state["noticed"] = True
                    return

        thread = threading.Thread(target=compile_until_interrupted)
        thread.start()
        state["interrupted"] = True
        thread.join()
        assert state["noticed"]
    """)


def test_threads_and_a_rounding_mode_change_no_result(python, tmp_path):
    (tmp_path / "third.spv").write_bytes(
        khronos.compile_glsl("""#version 450
        layout(constant_id = 0) const float X = 1;
        layout(binding = 0) buffer B { float y; };
        void main() { y = X * 0.1; }""")
    )
    python("""
        import concurrent.futures, ctypes, foldry
        client, libm, toward_zero = foldry.Client(), ctypes.CDLL("libm.so.6"), 0xC00

        def artifact(n):
            return client.compile("third.spv", spec={"X": f"{n}.3"}).artifact

        expected = list(map(artifact, range(200)))
        assert len(set(expected)) == 200
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert list(pool.map(artifact, range(200))) == expected
        if libm.fesetround(toward_zero) == 0:
            assert list(map(artifact, range(200))) == expected
            assert libm.fegetround() == toward_zero
    """)


def test_the_examples_run_without_a_server(python, tmp_path):
    assert python((ROOT / "examples/python/smooth.py").read_text()).count("equals NumPy's") == 4
    (tmp_path / "build").mkdir()
    write_shader(tmp_path / "build")
    blocks = [block for block in code_blocks("python.md", "python") if "ToolJob" not in block]
    assert "{'spec': {0: 128}} compiled" in python("\n".join(blocks))


def test_the_command_is_installed(venv, tmp_path):
    command = venv / "bin/foldry", "compile", write_shader(tmp_path), "--spec", "0=48"
    run(*command, "-o", "out.spv", cwd=tmp_path, env={"PATH": os.defpath})
    assert_specialised(tmp_path / "out.spv", 48)


def test_it_shares_no_file_with_the_pure_client_and_works_beside_it(wheel, venv, python, shader):
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("foldry/")]
    script = """
        import foldry
        print("foldry_native" in foldry.__file__, foldry.Client().compile("shader.spv").tier)
    """
    (packages,) = venv.glob("lib/*/site-packages")
    shutil.copytree(ROOT / "clients/python/src/foldry", packages / "foldry")
    assert python(script) == "False compiled\n"
    shutil.rmtree(packages / "foldry")
    assert python(script) == "True compiled\n"


def test_a_build_names_the_system_packages_that_it_lacks(tmp_path):
    """CMake is shown a copy of the system's headers that lacks two."""
    (tmp_path / "usr/include").mkdir(parents=True)
    (tmp_path / "usr/share").symlink_to("/usr/share")
    for name in set(os.listdir("/usr/include")) - {"zstd.h", "grpcpp"}:
        (tmp_path / "usr/include" / name).symlink_to(f"/usr/include/{name}")
    options = [
        f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
        "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
        f"-DPython_EXECUTABLE={sys.executable}",
        f"-DPython_INCLUDE_DIR={sysconfig.get_path('include')}",
    ]
    done = run("cmake", ROOT / "clients/python-native", *options, cwd=tmp_path, status=1)
    assert "apt-get install libgrpc++-dev libzstd-dev\n" in done.stderr
