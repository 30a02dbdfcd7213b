"""`cmake --install`, the .deb and find_package(Foldry), each used from outside the checkout."""

import json
import os
import shlex
import shutil

import pytest

from tests.deploy.shader import assert_specialised, write_shader
from tests.e2e.harness import ROOT, environment
from tests.support import khronos
from tests.support.commands import code_blocks, run

BUILD = ROOT / "build"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was then moved, to a folder with a space in its name."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "my tools")


def follow_the_first_pack_page(installation, folder):
    """Writes the page's files, and runs its commands."""
    names = ["shaders/blur.comp", "shaders/post/tint.frag", "CMakeLists.txt", "main.c"]
    texts = [text for kind in ("glsl", "cmake", "c") for text in code_blocks("first-pack.md", kind)]
    for name, text in zip(names, texts, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    env = {"PATH": f"{installation}/bin:{environment()['PATH']}"}
    env |= {"CPATH": f"{installation}/include", "LIBRARY_PATH": f"{installation}/lib"}
    env |= {"LD_LIBRARY_PATH": f"{installation}/lib"}
    script = "".join(code_blocks("first-pack.md", "sh"))
    printed = run("bash", "-ec", script, cwd=folder, env=env).stdout
    assert printed.count("blur.comp.RADIUS-2.spv is a module of") == 2
    assert "post/tint.frag.spv" in printed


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
    follow_the_first_pack_page(usr, tmp_path / "my game")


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
        assert_specialised(build / f"kernels/scale.0-{tile}.spv", tile)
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
        assert (build / "out.spv").read_bytes() == (build / "kernels/scale.0-64.spv").read_bytes()
    assert server.compiles() == 1
    run("sh", "-c", "./embedded 128 > out.spv", cwd=build)
    assert_specialised(build / "out.spv", 128)
    assert "no such entry" in run(build / "embedded", "7", status=1).stderr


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


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_lists_and_folders_give_the_pack_of_the_command_line(prefix, tmp_path, generator):
    source, build = tmp_path / "my project", tmp_path / "my build"
    (source / "glsl/deep").mkdir(parents=True)
    shader = """#version 450
        #include "size.h"
        layout(constant_id = 0) const int N = 1;
        layout(binding = 0) buffer B { vec2 v; };
        void main() { v = START * N * SIZE; }"""
    (source / "glsl/a.comp").write_text(shader)
    (source / "size.h").write_text("#define SIZE 2\n")
    (source / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.22)
        project(P NONE)
        find_package(Foldry REQUIRED)
        foldry_add_kernels(k PACK all.fpk
          KERNEL glsl SPEC N=-1,2,2 DEFINE "START=vec2(0, 1), vec2(2)" ON INCLUDE .)"""
    )
    run("cmake", "-G", generator, "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")

    def builds_the_same():
        compiled = "Compiling the kernels" in run("cmake", "--build", build).stdout
        values = "--spec", "N=-1,2", "-DSTART=vec2(0, 1), vec2(2)", "-DON", "-I."
        run(prefix / "bin/foldry", "compile", "glsl", *values, "-o", "../all.fpk", cwd=source)
        assert (build / "k/all.fpk").read_bytes() == (tmp_path / "all.fpk").read_bytes()
        return compiled

    assert builds_the_same()
    assert not builds_the_same()
    (source / "size.h").write_text("#define SIZE 3\n")
    assert builds_the_same()
    (source / "glsl/deep/b.comp.glsl").write_text(shader)
    assert builds_the_same()
    assert "8 entries" in run(prefix / "bin/foldry", "inspect", build / "k/all.fpk").stdout


@pytest.mark.parametrize("linking", [[], ["--static"]], ids=["shared", "static"])
def test_the_pack_reader_links_through_pkg_config(prefix, tmp_path, linking):
    (tmp_path / "count.c").write_text(
        """#include <foldry/pack.h>
        int main(int argc, char** argv) {
          FoldryPack* pack;
          return foldry_pack_open_file(argv[argc - 1], &pack) ? 99 : (int)foldry_pack_count(pack);
        }"""
    )
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    flags = run("pkg-config", "--cflags", "--libs", *linking, "foldry-pack", env=env).stdout
    strict = "-std=c89", "-pedantic", "-Wall", "-Werror"
    run("cc", *strict, "count.c", *linking, *shlex.split(flags), cwd=tmp_path)
    run(tmp_path / "a.out", ROOT / "tests/released/shaders.fpk", env=env, status=4)
    exported = run("nm", "-D", "--defined-only", "-j", prefix / "lib/libfoldry-pack.so").stdout
    assert {name.startswith("foldry_pack_") for name in exported.split()} == {True}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("OPTIONS --strip-debug", "needs at least one KERNEL"),
        ("KERNEL a.spv", "as KERNEL input OUTPUT file"),
        ("KERNEL a.spv OUTPUT o SPEC TILE", "write 'TILE' as NAME=VALUE"),
        ("KERNEL a.comp OUTPUT o INCLUDE inc DEFINES A=1", "'DEFINES' is no keyword"),
        ("KERNEL a.spv OUTPUT o SPEC A=1,", "write 'A=' as NAME=VALUE"),
        ("KERNEL . OUTPUT o", "holds no GLSL"),
        ("PACK a.spv KERNEL a.spv", "ends in .fpk"),
        ("EMBED KERNEL a.spv", "the language C or CXX"),
        ("KERNEL a.spv OUTPUT o KERNEL b.spv OUTPUT ./o", "Give one an OUTPUT"),
        ("KERNEL a.spv OUTPUT o SPEC A=1;2", "Several values take commas"),
        ("KERNEL a.comp OUTPUT o DEFINE A=1;2", "Several values take commas"),
        ("KERNEL a.comp OUTPUT o DEFINE A OPTIONS -O", "put OPTIONS before the first KERNEL"),
        ("KERNEL a.comp OUTPUT o DEFINE A INCLUDES inc", "write INCLUDE."),
        ("KERNEL a.comp OUTPUT o DEFINE -DA", "'-DA' is a flag"),
    ],
)
def test_foldry_add_kernels_names_a_mistake(prefix, tmp_path, arguments, message):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(P NONE)\nfind_package(Foldry REQUIRED)\n"
        f"foldry_add_kernels(k {arguments})\n"
    )
    command = "cmake", "-S", tmp_path, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}"
    assert message in " ".join(run(*command, status=1).stderr.split())


def test_an_embedded_tree_keeps_its_places_and_its_header(prefix, tmp_path):
    (tmp_path / "glsl/post").mkdir(parents=True)
    (tmp_path / "glsl/post/a.comp").write_text(
        """#version 450
        layout(constant_id = 0) const int N = 1;
        layout(binding = 0) buffer B { int v; };
        void main() { v = N; }"""
    )
    (tmp_path / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.22)
        project(P C)
        find_package(Foldry REQUIRED)
        foldry_add_kernels(k EMBED
          KERNEL glsl/post/a.comp DEFINE A=1,2
          KERNEL glsl/ OUTPUT all SPEC "N=$<IF:$<CONFIG:Debug>,1,$<IF:1,2,3>>"
          KERNEL glsl/post SPEC N=4,5)"""
    )
    build = tmp_path / "build"
    run("cmake", "-GNinja", "-S", tmp_path, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    jobs = map(json.loads, (build / "k.jsonl").read_text().splitlines())
    assert {job["output"]: job.get("spec") for job in jobs} == {
        "all/post/a.comp.A-1.spv": None,
        "all/post/a.comp.A-2.spv": None,
        "all/post/a.comp.spv": {"N": "2"},
        "all/post/a.comp.N-4.spv": {"N": "4"},
        "all/post/a.comp.N-5.spv": {"N": "5"},
    }
    run("cmake", "--build", build)
    (build / "k/k.h").unlink()
    run("cmake", "--build", build)
    assert "k_data" in (build / "k/k.h").read_text()
