"""The engine's installed libraries, each used from outside the checkout."""

import shlex
import shutil
import subprocess

import pytest

from tests.e2e.harness import ROOT
from tests.support import khronos
from tests.support.commands import code_blocks, run

STRICT_C = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLDRY_CACHE_DIR", str(tmp_path / "cache"))


def pkg_config(prefix, *flags):
    env = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return shlex.split(run("pkg-config", *flags, "foldry-engine", env=env).stdout)


@pytest.mark.parametrize(
    ("library", "flag"), [("libfoldry-engine.a", "--extern-only"), ("libfoldry-engine.so", "-D")]
)
def test_it_exports_only_its_api_and_needs_no_protobuf(prefix, library, flag):
    def symbols(which):
        return run("nm", "--format=just-symbols", flag, which, prefix / "lib" / library).stdout

    header = (prefix / "include/foldry/engine.h").read_text()
    exported = symbols("--defined-only").split()
    assert len(exported) == header.count("\nFOLDRY_ENGINE_API ")
    assert all(f" {name}(" in header for name in exported)
    needed = symbols("--undefined-only")
    assert "protobuf" not in needed and "grpc" not in needed


@pytest.mark.parametrize("linking", ["static", "shared"])
def test_a_c_program_gets_the_bytes_of_the_command_line(prefix, tmp_path, linking):
    if linking == "static":
        flags = pkg_config(prefix, "--cflags", "--libs", "--static")
        flags[flags.index("-lfoldry-engine")] = "-l:libfoldry-engine.a"
    else:
        flags = [*pkg_config(prefix, "--cflags", "--libs"), f"-Wl,-rpath,{prefix}/lib"]
    program, source = tmp_path / "specialise", tmp_path / "reduce.spv"
    run("cc", *STRICT_C, ROOT / "tests/engine/specialise.c", "-o", program, *flags)
    loaded = run("ldd", program).stdout
    assert ("libfoldry-engine" in loaded) == (linking == "shared")
    assert "protobuf" not in loaded and "grpc" not in loaded

    source.write_bytes(khronos.compile_glsl((ROOT / "examples/reduce.comp").read_text()))
    expected = tmp_path / "expected.spv"
    run(prefix / "bin/foldry", "compile", "-O", source, "--spec", "0=32", "-o", expected)
    assert subprocess.check_output([program, "32"], input=source.read_bytes()) == (
        expected.read_bytes()
    )


def test_the_code_in_the_manual_compiles(prefix, tmp_path):
    source = tmp_path / "manual.c"
    source.write_text("\n".join(code_blocks("engine.md", "c")))
    run("cc", *STRICT_C, "-fsyntax-only", source, *pkg_config(prefix, "--cflags"))


def test_the_vulkan_example_runs_on_lavapipe(prefix, tmp_path):
    source, build = tmp_path / "project", tmp_path / "build"
    shutil.copytree(ROOT / "examples/vulkan", source)
    options = f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"
    run("cmake", "-GNinja", "-S", source, "-B", build, *options)
    run("cmake", "--build", build)

    env = khronos.lavapipe_environment()
    printed = run(build / "pipelines", build / "kernels.fpk", "32", "3", env=env).stdout
    # 3 times 1 to 100, and then with a bias of 0.5 on each.
    assert printed.splitlines() == [
        "from the pack: group size 64, sets 1, pushed bytes 8, sum 15150",
        "made at run time: group size 32, sets 2, pushed bytes 0, sum 15200",
    ]
