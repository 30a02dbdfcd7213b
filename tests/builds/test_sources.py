"""GLSL and Slang as inputs of `foldry compile`."""

import json

import pytest

from tests.builds.machine import real_tools
from tests.e2e.harness import FOLDRY
from tests.support import khronos
from tests.support.commands import program

KERNEL = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "scale.h"
layout(constant_id = 0) const uint TILE = 8;
layout(binding = 0) buffer Data { TYPE values[]; };
void main() { values[TILE] *= TYPE(SCALE); }
"""


@pytest.fixture
def project(machine):
    machine.write("mm.comp", KERNEL)
    machine.write("my include/scale.h", "#define SCALE 3\n")
    return machine


def by_hand(machine, *, defines, flags=()):
    """What glslc, and then `foldry compile` on its module, make of the kernel."""
    machine.run(
        program("glslc"), "mm.comp", "-Imy include", *(f"-D{d}" for d in defines), "-o", "hand.spv"
    )
    return machine.run(FOLDRY, "compile", "hand.spv", *flags, "-o", "-").stdout


@pytest.mark.parametrize("where", ["here", "on a server"])
def test_macros_and_constants_make_a_product(where, project, start_server):
    if where == "on a server":
        project.use(start_server(env=real_tools()))
        project.lose_compilers()
    command = (
        "compile",
        "mm.comp",
        "-I",
        "my include",
        "-DTYPE=float,float16_t",
        "--spec",
        "TILE=32,64",
    )
    for cached in False, True:
        lines = project.foldry(*command, "-o", "out/", "--json").splitlines()
        assert [json.loads(line)["tier"] != "TIER_COMPILED" for line in lines] == [cached] * 4
    outputs = json.loads((project.work / "out/manifest.json").read_text())["outputs"]
    assert outputs[1]["output"] == "out/mm.comp.TYPE-float.TILE-64.spv"
    for entry in outputs:
        defines, flags = (
            [f"TYPE={entry['define']['TYPE']}"],
            ["--spec", f"TILE={entry['spec']['TILE']}"],
        )
        assert (project.work / entry["output"]).read_bytes() == by_hand(
            project, defines=defines, flags=flags
        )


def test_a_macro_may_be_empty_or_hold_commas(project):
    project.write("my include/scale.h", "#ifdef ON\n#define SCALE max(PAIR.x, PAIR.y)\n#endif\n")
    defines = "ON", "PAIR=vec2(1,5)", "TYPE=float"
    made = project.run(
        FOLDRY, "compile", "mm.comp", "-Imy include", *(f"-D{d}" for d in defines), "-o", "-"
    )
    assert made.stdout == by_hand(project, defines=defines)


def test_slang_and_a_target_environment(machine):
    machine.write("lib/k.slang", "public static const uint K = 7;")
    kernel = '[shader("compute")] [numthreads(N, 1, 1)] void run() { o[0] = K; }'
    machine.write("a.slang", f"import k;\nRWStructuredBuffer<uint> o;\n{kernel}")
    flags = "-I", "lib", "-D", "N=4", "--entry", "run", "--target-env", "vulkan1.3", "--validate"
    machine.settings["FOLDRY_SPIRV_VAL"] = str(khronos.path("spirv-val"))
    signature = json.loads(machine.foldry("compile", "a.slang", *flags, "-o", "a.spv", "--json"))[
        "signature"
    ]
    assert signature["spirv_version"] == "1.6"
    assert [(e["name"], e["workgroup_size"]) for e in signature["entry_points"]] == [
        ("run", [4, 1, 1])
    ]


def test_a_jobs_file_has_macros_includes_and_dependency_files(project):
    line = {"input": "mm.comp", "include": ["my include"], "define": {"TYPE": "int"}}
    lines = [
        line | {"output": "new/folder/a.spv", "depfile": "new/a.d"},
        line | {"output": "b.spv"},
    ]
    project.write("jobs", "".join(json.dumps(line) + "\n" for line in lines))
    project.foldry("compile", "--jobs", "jobs", "-DTYPE=float", "--depfile", "all.d")
    assert (project.work / "new/folder/a.spv").read_bytes() == by_hand(
        project, defines=["TYPE=int"]
    )
    reads = ": \\\n  mm.comp \\\n  my\\ include/scale.h\n"
    assert (project.work / "new/a.d").read_text() == "new/folder/a.spv" + reads
    assert (project.work / "all.d").read_text() == "new/folder/a.spv b.spv" + reads


def test_a_compilers_error_fails_only_its_own_variants(project):
    command = (
        FOLDRY,
        "compile",
        "mm.comp",
        "-Imy include",
        "-DTYPE=float,nonsense",
        "--spec",
        "TILE=1,2",
    )
    errors = project.run(*command, "-o", "out/", status=1).stderr.decode()
    assert errors.count("glslc failed:\nmm.comp:5: error") == 1
    assert len(list((project.work / "out").glob("*.spv"))) == 2
    absent = project.run(FOLDRY, "compile", "absent.comp", "-o", "a.spv", status=1)
    assert b"absent.comp: there is no such file" in absent.stderr


def test_a_script_as_the_compiler_still_compiles(project):
    script = project.write("wrapper", f'#!/bin/sh\nexec {program("glslc")} "$@"\n')
    script.chmod(0o755)
    command = (
        FOLDRY,
        "compile",
        "mm.comp",
        "-Imy include",
        "-DTYPE=int",
        "--glslc",
        script,
        "-o",
        "-",
    )
    made = project.run(*command, "--depfile", "a.d")
    assert made.stdout == by_hand(project, defines=["TYPE=int"])
    assert "include/scale.h" in (project.work / "a.d").read_text()


def test_a_module_with_a_sources_name_is_still_a_module(project):
    expected = by_hand(project, defines=["TYPE=int"])
    (project.work / "hand.spv").rename(project.work / "module.comp")
    project.foldry("compile", "module.comp", "-o", "out/")
    assert (project.work / "out/module.comp").read_bytes() == expected
    assert (
        b"use --spec"
        in project.run(FOLDRY, "compile", "module.comp", "-DA=1", "-o", "o", status=2).stderr
    )


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("-o a.spv --depfile ./mm.comp", 2),
        ("-o a.spv --manifest mm.comp", 2),
        ("-o a.spv --depfile a.spv", 2),
        ("-o a.spv --depfile other.comp", 2),
        ("-o mm.comp", 1),
    ],
)
def test_no_flag_replaces_a_source(flags, status, project):
    project.write("other.comp", KERNEL)
    run = project.run(
        FOLDRY, "compile", "mm.comp", "-Imy include", "-DTYPE=int", *flags.split(), status=status
    )
    assert b"would replace" in run.stderr
    assert [file.read_text() for file in project.work.glob("*.*")] == [KERNEL, KERNEL]


def test_a_byte_order_mark_is_named(project):
    project.write("mm.comp", "\ufeff" + KERNEL)
    run = project.run(
        FOLDRY, "compile", "mm.comp", "-Imy include", "-DTYPE=int", "-o", "a.spv", status=1
    )
    assert b"mm.comp starts with a byte-order mark" in run.stderr
