"""`cmake --install`, the .deb and find_package(Foldry), each used from outside the checkout."""

import os
import shutil

import pytest

from tests.deploy.shader import assert_specialised, write_shader
from tests.e2e.harness import ROOT
from tests.support import khronos
from tests.support.commands import run

BUILD = ROOT / "build"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was then moved, to a folder with a space in its name."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "my tools")


def test_the_deb_compiles_from_an_empty_folder(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path / "package", cwd=tmp_path)
    (deb,) = (tmp_path / "package").glob("foldry_*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout
    assert "libc6" in depends
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    usr, empty = tmp_path / "root/usr", tmp_path / "empty"
    empty.mkdir()
    shader = write_shader(empty)

    command = usr / "bin/foldry", "compile", shader, "-o", "out.spv", "--spec", "0=48"
    run(*command, cwd=empty, env={"PATH": os.defpath})
    assert_specialised(empty / "out.spv", 48)
    run(usr / "libexec/foldry/shim/spirv-opt", "-O", shader, "-o", "small.spv", cwd=empty)
    assert (empty / "small.spv").read_bytes() == khronos.optimize(shader.read_bytes())
    run(usr / "libexec/foldry/shim/glslc", ROOT / "examples/cmake/scale.comp", cwd=empty)
    assert (empty / "a.spv").read_bytes()[:4] == shader.read_bytes()[:4]
    run("protoc", "-I", usr / "include", "-o", "all.pb", "foldry/v1/service.proto", cwd=empty)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("s", "serve stats slangc spirv-opt"),
        ("--v", "--version"),
        ("compile in.spv --spec", "--spec --spec-bits"),
        ("serve --redis-p", "--redis-password-file"),
        ("compile in", ""),
    ],
)
def test_bash_completes(prefix, line, expected):
    script = """source "$1/share/bash-completion/completions/foldry"
        COMP_WORDS=(foldry $2) && COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _foldry "$1/bin/foldry" "${COMP_WORDS[-1]}" && echo "${COMPREPLY[*]}" """
    assert run("bash", "-c", script, "bash", prefix, line).stdout.strip() == expected


def test_the_example_project_builds_and_rebuilds_only_when_it_must(prefix, tmp_path, start_server):
    source, build = tmp_path / "my project", tmp_path / "my build"
    shutil.copytree(ROOT / "examples/cmake", source)

    def configure(*options):
        run(
            "cmake", "-GNinja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", *options
        )

    def rebuilds():
        output = run("cmake", "--build", build, "--target", "kernels").stdout
        return output.count("Compiling the kernels of kernels")

    configure()
    assert rebuilds() == 1
    for tile in 32, 64, 128:
        assert_specialised(build / f"kernels/scale-{tile}.spv", tile)
    clamped = build / "kernels/clamp-by-2.spv"
    assert "FClamp" in khronos.disassemble(clamped.read_bytes())
    assert "OpConstant %float 2\n" in khronos.disassemble(clamped.read_bytes())

    configure()
    assert rebuilds() == 0
    shader = source / "scale.comp"
    shader.write_text(shader.read_text().replace("clamp(value, 0.0, 1.0)", "sqrt(value)"))
    assert rebuilds() == 1
    assert "Sqrt" in khronos.disassemble(clamped.read_bytes())
    clamped.unlink()
    assert rebuilds() == 1
    (prefix / "libexec/foldry/foldry-worker").touch()
    assert rebuilds() == 1
    lists = source / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("p.factor=2", "p.factor=3"))
    assert rebuilds() == 1
    assert "OpConstant %float 3\n" in khronos.disassemble(clamped.read_bytes())
    assert rebuilds() == 0

    run("cmake", "--build", build)
    server = start_server()
    for address in "", server.address:
        command = f"./specialise 64 {address} < scale.spv > out.spv"
        run("sh", "-c", command, cwd=build, env={"PATH": f"{prefix}/bin:{os.defpath}"})
        assert (build / "out.spv").read_bytes() == (build / "kernels/scale-64.spv").read_bytes()
    assert server.compiles() == 1


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_kernels_from_source_follow_their_includes(prefix, tmp_path, generator):
    source, build = tmp_path / "my project", tmp_path / "my build"
    (source / "inc").mkdir(parents=True)
    (source / "a.comp").write_text(
        '#version 450\n#include "size.h"\nlayout(local_size_x = SIZE * N) in;\nvoid main() {}\n'
    )
    (source / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.22)
        project(P NONE)
        find_package(Foldry REQUIRED)
        foldry_add_kernels(k OUTPUTS_VARIABLE made OPTIONS --strip-debug
          KERNEL a.comp OUTPUT a.spv DEFINE N=2 ON INCLUDE inc
          KERNEL a.comp OUTPUT deep/b.spv DEFINE N=3 INCLUDE inc)
        add_custom_command(OUTPUT used COMMAND touch used DEPENDS ${made} COMMENT "Using them")
        add_custom_target(user ALL DEPENDS used)
        add_dependencies(user k)"""
    )
    run("cmake", "-G", generator, "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")

    def steps(header=None):
        if header:
            (source / "inc/size.h").write_text(header)
        output = run("cmake", "--build", build).stdout
        return "Compiling the kernels" in output, "Using them" in output

    assert steps("#define SIZE 4\n") == (True, True)
    assert steps() == (False, False)
    assert steps("#define SIZE 8\n") == (True, True)
    assert "LocalSize 24 1 1" in khronos.disassemble((build / "k/deep/b.spv").read_bytes())
    assert steps("#define SIZE 8 // the same\n") == (True, generator != "Ninja")
    assert steps() == (False, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("OPTIONS --strip-debug", "needs at least one KERNEL"),
        ("KERNEL a.spv", "as KERNEL input OUTPUT file"),
        ("KERNEL a.spv OUTPUT o SPEC TILE", "write 'TILE' as NAME=VALUE"),
        ("KERNEL a.comp OUTPUT o INCLUDE inc DEFINES A=1", "'DEFINES' is no keyword"),
        ("KERNEL a.spv OUTPUT o KERNEL b.spv OUTPUT ./o", "two kernels write"),
    ],
)
def test_foldry_add_kernels_names_a_mistake(prefix, tmp_path, arguments, message):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(P NONE)\nfind_package(Foldry REQUIRED)\n"
        f"foldry_add_kernels(k {arguments})\n"
    )
    command = "cmake", "-S", tmp_path, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}"
    assert message in " ".join(run(*command, status=1).stderr.split())
